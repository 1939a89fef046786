use std::time::Duration;

use gavel_core::*;
use gavel_languages::Catalogue;

use super::{Draft, Policy};

type Change = fn(&mut Request);

const SECOND: Duration = Duration::from_secs(1);

fn approved(
    policy: &Policy,
    is_authorized: bool,
    change: impl Fn(&mut Request),
) -> Result<Request, String> {
    let mut draft = Draft::transient(policy.request(Program::new(LanguageId(50), "")));
    change(&mut draft.request);
    draft.problem_limits.memory = Some(Kilobytes(1 << 20));
    let approval = policy.approve(&mut draft, is_authorized, None);
    approval.map(|()| draft.request).map_err(|refusal| refusal.to_string())
}

fn solve(request: &mut Request) {
    let version = ProblemVersion {
        id: "a".into(),
        version: "1".into(),
        cases: 1,
        ..ProblemVersion::default()
    };
    request.plan = Plan::Problem { version, stop_on_failure: false };
}

const NETWORK: Change = |it| it.run.network = true;
const OPTIONS: Change = |it| it.program.build.arguments.push(Argument::literal("-O2"));
const EACH_TIME: Change = |it| it.limits.main_process_time_only = true;
const EACH_MEMORY: Change = |it| it.limits.memory_scope = Policy::default().maxima.each_process();

#[test]
fn a_feature_that_is_off_is_refused_whatever_the_api_checked() {
    let (mut open, mut closed) = (Policy::default(), Policy::default());
    open.features.network = true;
    let off = &mut closed.features;
    [off.additional_files, off.arguments, off.compiler_options] = [false; 3];
    [off.per_process_time, off.per_process_memory] = [false; 2];
    let file: Change = |it| {
        let (path, content) = (FilePath::new("a").unwrap(), Data::default());
        it.program.files.push(Attachment { path, content, executable: false });
    };
    let archive: Change = |it| it.program.archive = Some("PK".into());
    let arguments: Change = |it| it.program.arguments.push(Argument::literal(""));
    assert!(approved(&closed, false, |_| ()).is_ok());
    for change in [NETWORK, OPTIONS, EACH_TIME, EACH_MEMORY, file, archive, arguments] {
        assert!(approved(&open, false, change).is_ok() && approved(&closed, true, change).is_err());
    }
}

#[test]
fn a_solution_cannot_choose_how_its_problem_is_judged() {
    let mut policy = Policy::default();
    policy.features.network = true;
    let solution = |is_authorized, change: Change| {
        approved(&policy, is_authorized, |it| [solve, change].iter().for_each(|apply| apply(it)))
    };
    for change in [NETWORK, OPTIONS, EACH_MEMORY, |it| it.tests.checker = Checker::Exact] {
        assert!(solution(true, change).unwrap_err().starts_with("a solution to a stored problem"));
    }
    assert!(solution(false, EACH_TIME).is_err() && solution(true, EACH_TIME).is_ok());

    let greedy: Change =
        |it| it.limits = it.limits.at_least(99 * SECOND, SECOND, Kilobytes(1 << 30));
    for (is_authorized, seconds) in [(false, 5), (true, 15)] {
        let Request { program, limits, jury_limits, .. } = solution(is_authorized, greedy).unwrap();
        assert_eq!((limits.cpu_time, limits.memory.0), (seconds * SECOND, 1 << 20));
        assert_eq!(
            (program.build, jury_limits.cpu_time),
            (BuildOptions::for_contest(), 60 * SECOND)
        );
    }
}

#[test]
fn only_configured_maxima_bind_every_api() {
    let wall_time = |policy: &Policy, plan: Plan| {
        let change =
            |it: &mut Request| (it.plan, it.limits.wall_time) = (plan.clone(), 99 * SECOND);
        approved(policy, false, change).unwrap().limits.wall_time.as_secs()
    };
    let both = |policy: &Policy| {
        [Plan::once(None), Plan::Live(Live::default())].map(|it| wall_time(policy, it))
    };
    let mut policy = Policy::default();
    assert_eq!(both(&policy), [99, 99]);
    policy.maxima.configured.wall_time = Some(7 * SECOND);
    assert_eq!(both(&policy), [7, 7]);
    policy.maxima.live_wall_time = Some(50 * SECOND);
    assert_eq!(both(&policy), [7, 50]);
}

#[test]
fn compiler_options_go_by_the_first_word_of_the_name() {
    let (mut policy, catalogue) = (Policy::default(), Catalogue::builtin().unwrap());
    let mut check = |allowed: &str| {
        policy.features.compiler_options_languages = allowed.split(' ').map(Into::into).collect();
        policy.check_compiler_options(catalogue.by_name("c")).map_err(|it| it.to_string())
    };
    for (allowed, list) in [("C++", "C++"), ("C++ Go", "C++ and Go"), ("D C# Go", "D, C# and Go")] {
        assert_eq!(
            check(allowed),
            Err(format!("setting compiler options is only allowed for {list}"))
        );
    }
    assert_eq!(check("Go C"), Ok(()));
}

#[test]
fn private_callbacks_are_for_trusted_callers_and_some_targets_for_nobody() {
    let services = ["127.0.0.1:5432".parse().unwrap()];
    let check =
        |policy: &Policy, url: &str| policy.callback(url.to_owned(), &services, &Tenant::default());
    let private = |policy: &Policy| check(policy, "http://10.0.0.1/done");
    let [local, mut proxied, mut open] = [(); 3].map(|()| Policy::default());
    assert!(private(&local).unwrap().allow_private);
    for url in ["http://169.254.169.254/", "http://127.0.0.1:5432/", "ftp://app.example/"] {
        assert!(check(&local, url).is_err(), "{url}");
    }

    proxied.access.trusted_proxies.push("127.0.0.1/32".parse().unwrap());
    open.access.listen = vec!["0.0.0.0:2358".parse().unwrap()];
    for untrusted in [&proxied, &open] {
        assert!(private(untrusted).unwrap_err().to_string().contains("CALLBACKS_ALLOW_PRIVATE"));
        assert!(!check(untrusted, "https://app.example/").unwrap().allow_private);
    }

    proxied.private_callbacks = Some(true);
    open.access.authentication.keys.push("secret".to_owned());
    assert!(private(&proxied).is_ok() && private(&open).is_ok());
    open.private_callbacks = Some(false);
    assert!(private(&open).is_err());
}

#[test]
fn a_tenants_callbacks_reach_private_addresses_only_by_its_own_setting() {
    for (id, own, server, is_allowed) in [
        (1, None, Some(true), false),
        (1, Some(true), Some(false), true),
        (0, Some(false), Some(true), false),
    ] {
        let policy = Policy { private_callbacks: server, ..Policy::default() };
        let mut tenant = Tenant { id: TenantId(id), ..Tenant::default() };
        tenant.settings.allow_private_callbacks = own;
        let check = |url: &str| policy.callback(url.to_owned(), &[], &tenant);
        assert_eq!(check("http://10.0.0.1/").is_ok(), is_allowed, "{tenant:?}");
        assert_eq!(check("https://app.example/").unwrap().allow_private, is_allowed);
        assert!(check("http://169.254.169.254/").is_err());
    }
}
