use std::collections::BTreeSet;
use std::time::Duration;

use gavel_api::config::PistonLimit;
use gavel_core::{Kilobytes, LanguageId};
use gavel_judge::Level;
use gavel_service::policy::ConfiguredMaxima;

use super::*;

const EXAMPLE: &str = include_str!("../../../../judge0.conf.example");
const MANUAL: &str = include_str!("../../../../docs/configuration.md");

fn values(file: &str) -> Values {
    let mut values = Values::default();
    values.add_file(Path::new("judge0.conf"), file.as_bytes()).unwrap();
    values
}

fn load(file: &str) -> Settings {
    Settings::from_values(&mut values(file), None).unwrap()
}

fn refusal(file: &str) -> String {
    Settings::from_values(&mut values(file), None).err().unwrap().to_string()
}

fn known_keys() -> BTreeSet<&'static str> {
    let mut values = Values::default();
    Settings::from_values(&mut values, None).unwrap();
    values.known_keys().collect()
}

/// Describes everything that the settings decide, so that two sets can be compared.
fn effect(settings: &Settings) -> String {
    let Settings { policy, api, judge, worker, database_url, redis_url, .. } = settings;
    // An explicit maximum applies to more APIs than the same value does as a default.
    let mut policy = policy.clone();
    policy.maxima.configured = ConfiguredMaxima::default();
    let api_keys = [&policy.access.authentication.keys, &policy.access.authorization.keys];
    format!("{policy:?} {api:?} {api_keys:?} {judge:?} {worker:?} {database_url:?} {redis_url:?}")
}

/// Gives the key and the value of each `#KEY=default` line of the example.
fn example_lines() -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = EXAMPLE.lines().filter_map(|line| line.strip_prefix('#')?.split_once('='));
    lines.filter(|(key, _)| !key.starts_with(' '))
}

#[test]
fn the_example_and_the_manual_name_every_key() {
    assert_eq!(example_lines().map(|(key, _)| key).collect::<BTreeSet<_>>(), known_keys());
    for key in known_keys() {
        assert!(MANUAL.contains(&format!("`{key}`")), "docs/configuration.md lacks {key}");
    }
}

/// The first fenced block of a page that has `sign` in it, without the line that opens it.
fn block<'a>(page: &'a str, sign: &str) -> &'a str {
    let mut fenced = page.split("```").skip(1).step_by(2);
    fenced.find(|block| block.contains(sign)).unwrap().split_once('\n').unwrap().1
}

#[test]
fn the_manuals_file_is_read_as_its_comments_say() {
    let example = block(MANUAL, "# A comment.");
    assert_eq!(load(example).warnings, [""; 0]);
    for (key, expected) in [
        ("COUNT", "4"),
        ("POSTGRES_PASSWORD", "pa$$w#rd"),
        ("AUTHN_TOKEN", "one #2"),
        ("MAINTENANCE_MESSAGE", r#"Say "later""#),
    ] {
        let found = values(example).get(key, |text| Ok(text.to_owned())).unwrap();
        assert_eq!(found.as_deref(), Some(expected));
    }
}

#[test]
fn the_manuals_messages_are_the_real_ones() {
    let mut warnings = load("\n\n\n\n\nMEMORY_LIMT=1").warnings;
    let mut values = Values::default();
    values.add_environment([("MAINTENANCE_MODE".into(), "perhaps".into())].into_iter());
    let error = Settings::from_values(&mut values, None).err().unwrap();
    assert_eq!(block(MANUAL, "MEMORY_LIMT"), format!("{}\n{error}\n", warnings.remove(0)));
}

#[test]
fn the_settings_on_other_pages_are_read() {
    let services = load(block(include_str!("../../../../docs/services.md"), "DATABASE_URL="));
    assert!(services.database_url.is_some() && services.redis_url.is_some());

    let page = include_str!("../../../../docs/from-piston.md");
    let overrides = load(block(page, "PISTON_LIMIT_OVERRIDES")).api.piston.overrides;
    assert_eq!(overrides["c++"], [(PistonLimit::RunTimeout, 5000)].into());
    assert_eq!(overrides["java"], [(PistonLimit::MaxProcessCount, 128)].into());
}

#[test]
fn the_example_shows_the_true_defaults() {
    let defaults = effect(&load(""));
    assert_eq!(effect(&load(EXAMPLE)), defaults);
    for (key, value) in example_lines() {
        assert_eq!(effect(&load(&format!("{key}={value}"))), defaults, "{key}");
    }
}

#[test]
fn every_switch_and_number_has_an_effect_of_its_own() {
    let base = "ALLOW_ENABLE_NETWORK=true";
    let mut effects = BTreeSet::from([effect(&load(base))]);
    for (key, default) in example_lines() {
        let other = match (default, default.parse::<u32>()) {
            _ if key == "ALLOW_ENABLE_NETWORK" => "false".to_owned(),
            ("true", _) => "false".to_owned(),
            ("false", _) => "true".to_owned(),
            (_, Ok(number)) => (number + 1).to_string(),
            _ => continue,
        };
        assert!(effects.insert(effect(&load(&format!("{base}\n{key}={other}")))), "{key}");
    }
}

#[test]
fn a_flag_beats_the_environment_which_beats_the_file() {
    let mut values = values("COUNT=1\nMAX_QUEUE_SIZE=1\nNUMBER_OF_RUNS=7\nAUTHN_TOKEN=a b");
    let environment =
        [("COUNT", "2"), ("MAX_QUEUE_SIZE", "2\r"), ("AUTHN_TOKEN", ""), ("TERM", "x")];
    values.add_environment(environment.into_iter().map(|(key, value)| (key.into(), value.into())));
    values.add_flags(&[("count".to_owned(), "0".to_owned())]);
    let Settings { policy, judge, warnings, .. } =
        Settings::from_values(&mut values, None).unwrap();
    assert_eq!((judge.slots, policy.capacity.queue, policy.defaults.run.repeats), (0, 2, 7));
    assert_eq!(policy.access.authentication.keys, ["a", "b"]);
    assert_eq!(warnings, [""; 0]);
}

#[test]
fn values_are_read_in_their_usual_spellings() {
    let Settings { policy, judge, worker, .. } = load(
        "LISTEN=0.0.0.0:80, [::1]:0 localhost:1 2\nMAINTENANCE_MODE=Yes\nCPU_TIME_LIMIT=.5\n\
         MAX_REQUEST_SIZE=2 mb\nALLOW_IP=10.0.0.0/8 ::ffff:192.0.2.7\nSANDBOX=Rootless\n\
         RETENTION_DAYS=0.5\nWORKER_LANGUAGES=C++, py 46",
    );
    assert_eq!(
        format!("{:?}", policy.access.listen),
        "[0.0.0.0:80, [::1]:0, 127.0.0.1:1, 127.0.0.1:2]"
    );
    assert!(policy.maintenance.is_some());
    assert_eq!(policy.defaults.limits.cpu_time, Duration::from_millis(500));
    assert_eq!(policy.capacity.request_size, Kilobytes(2048));
    assert_eq!(format!("{:?}", policy.access.allowed_addresses), "[10.0.0.0/8, 192.0.2.7/32]");
    assert_eq!(judge.languages, [54, 71, 46].map(LanguageId));
    assert_eq!(judge.sandbox.level, Some(Level::Rootless));
    assert_eq!(worker.retention, Some(Duration::from_secs(43_200)));
}

#[test]
fn a_bad_value_names_its_key_and_line_and_is_not_shown() {
    assert_eq!(
        refusal("\nMAINTENANCE_MODE=maybe"),
        "MAINTENANCE_MODE (judge0.conf, line 2) must be true or false"
    );
    let lines = [
        "COUNT=4 AUTHN_TOKEN=hunter2",
        "CPU_TIME_LIMIT=2,5",
        "CPU_TIME_LIMIT=NaN",
        "RUN_CODE_PYTHON=snake@3.12",
        "CPU_TIME_LIMIT=-1",
        "MAX_CPU_TIME_LIMIT=0",
        "MAX_WAIT_TIME=1e30",
        "MEMORY_LIMIT=128",
        "MEMORY_LIMIT=128,000",
        "MAX_MEMORY_LIMIT=99999999999999999GB",
        "RETENTION_DAYS=0",
        "LISTEN=:2358",
        "LISTEN=,",
        "ALLOW_IP=example.com",
        "AUTHN_HEADER=X Auth",
        "AUTHN_TOKEN=hunter\u{fffd}",
        "SANDBOX=none",
        "CALLBACKS_SECRET=hunter2!",
        "WORKER_LANGUAGES=bash pyhton",
        "DATABASE_URL=mysql://a:hunter2@b",
        "REDIS_URL=redis://:hunter2#@b",
        "REDIS_HOST=redis:6379",
        "PISTON_RUN_TIMEOUT=3s",
        "PISTON_RUN_TIMEOUT=-2",
        "PISTON_LIMIT_OVERRIDES=[]",
        r#"PISTON_LIMIT_OVERRIDES='{"c":{"hunter2":1}}'"#,
        r#"PISTON_LIMIT_OVERRIDES='{"c":{"run_timeout":"1"}}'"#,
    ];
    for line in lines {
        let (message, key) = (refusal(line), line.split('=').next().unwrap());
        assert!(message.starts_with(&format!("{key} (judge0.conf, line 1) must be ")), "{message}");
        assert!(!message.contains("hunter"), "{message}");
    }
}

#[test]
fn a_default_stays_under_its_maximum() {
    assert_eq!(
        load("MAX_CPU_TIME_LIMIT=2").policy.defaults.limits.cpu_time,
        Duration::from_secs(2)
    );
    assert!(refusal("MEMORY_LIMIT=1GB").contains("more than MAX_MEMORY_LIMIT allows"));
    assert!(refusal("ENABLE_NETWORK=true").contains("more than ALLOW_ENABLE_NETWORK allows"));
}

#[test]
fn only_a_maximum_that_is_given_counts_as_configured() {
    let configured = load("MAX_MEMORY_LIMIT=512000\nCPU_TIME_LIMIT=2").policy.maxima.configured;
    assert_eq!(
        configured,
        ConfiguredMaxima { memory: Some(Kilobytes(512_000)), ..ConfiguredMaxima::default() }
    );
}

#[test]
fn pistons_limits_are_read_in_its_own_units() {
    let overrides = r#"PISTON_LIMIT_OVERRIDES='{"c++": {"max_process_count": 128}}'"#;
    let file = format!("PISTON_RUN_TIMEOUT=500\nPISTON_RUN_MEMORY_LIMIT=-1\n{overrides}");
    let limits = load(&file).api.piston;
    let general = [(PistonLimit::RunTimeout, 500), (PistonLimit::RunMemoryLimit, 0)];
    assert_eq!(limits.general, general.into());
    assert_eq!(limits.overrides["c++"], [(PistonLimit::MaxProcessCount, 128)].into());
}

#[test]
fn likely_mistakes_are_warned_of() {
    let warnings =
        load("AUTHZ_HAEDER=\nRAILS_ENV=production\nCOUNT=\nCOUNT=1\nCOUNT=2\nMEMORY_LIMT=1")
            .warnings;
    let expected = [
        "AUTHZ_HAEDER (judge0.conf, line 1) is not a setting and is ignored; the nearest is AUTHZ_HEADER",
        "MEMORY_LIMT (judge0.conf, line 6) is not a setting and is ignored; the nearest is MEMORY_LIMIT",
        "COUNT (judge0.conf, line 4) is replaced on line 5",
    ];
    assert_eq!(warnings[..], expected);
}

#[test]
fn judge0s_service_keys_become_urls() {
    let embedded = load("POSTGRES_HOST=\nREDIS_PASSWORD=");
    assert_eq!((embedded.database_url, embedded.redis_url), (None, None));

    let settings = load(
        "POSTGRES_HOST=db\nPOSTGRES_DB=judge0\nPOSTGRES_PASSWORD=p$#%41 +@/\n\
         REDIS_HOST=::1\nREDIS_PORT=tcp://10.0.0.1:7000\nALLOW_ENABLE_NETWORK=true",
    );
    let database = "postgres://postgres:p%24%23%2541%20%2B%40%2F@db:5432/judge0";
    assert_eq!(settings.database_url.unwrap(), database);
    assert_eq!(settings.redis_url.unwrap(), "redis://[::1]:7000");
    let closed = settings.judge.sandbox.network.unwrap().services;
    assert_eq!(closed, [("db".to_owned(), 5432), ("::1".to_owned(), 7000)]);

    let sentinels = load("REDIS_URL=redis+sentinel://a,b:5000/main\nALLOW_ENABLE_NETWORK=true");
    let closed = sentinels.judge.sandbox.network.unwrap().services;
    assert_eq!(closed, [("a".to_owned(), 26379), ("b".to_owned(), 5000)]);

    let url = "postgresql://a@b/c?sslmode=require";
    assert_eq!(load(&format!("DATABASE_URL={url}\nPOSTGRES_HOST=db")).database_url.unwrap(), url);
}

#[test]
fn the_file_and_the_data_folder_are_hidden_from_programs() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let settings = Settings::from_values(&mut values("DATA_DIR=data"), Some(file.path())).unwrap();
    let expected = [file.path().canonicalize().unwrap(), env::current_dir().unwrap().join("data")];
    assert_eq!(settings.judge.sandbox.secrets, expected);
}

#[test]
fn a_file_that_cannot_be_read_stops_start_up() {
    for (path, cause) in
        [("/no/such.conf", "No such file"), ("/", "directory"), ("/dev/zero", "larger")]
    {
        let message = Settings::load(Some(Path::new(path)), &[], WorkingFolder::Trusted)
            .err()
            .unwrap()
            .to_string();
        assert!(message.contains(path) && message.contains(cause), "{message}");
    }
}
