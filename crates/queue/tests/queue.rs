//! One suite, run against both queues. With Redis, `near` and `far` are separate connections.
#![cfg(test)]

mod servers;
mod topologies;

use std::collections::HashSet;
use std::future::{pending, ready};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use gavel_core::{
    Caller, Capabilities, FrameworkOffer, InstalledLanguage, Kilobytes, LanguageId, LiveInput,
    Need, Occupant, Runs, TenantId, Ticket, Token,
};
use gavel_queue::{Error, Event, Queue, Topic};
use tokio::time::{Instant, sleep, timeout};

const C: LanguageId = LanguageId(50);
const GO: LanguageId = LanguageId(60);
const PYTHON: LanguageId = LanguageId(71);
const ALL: &[LanguageId] = &[C, GO, PYTHON];
/// Less than a watch's own re-check, so only an event can end a wait in time.
const SOON: Duration = Duration::from_secs(4);

macro_rules! on_both {
    ($($name:ident),* $(,)?) => {
        $(mod $name {
            use super::*;

            #[tokio::test]
            async fn in_process() {
                let queue = Queue::in_process();
                super::$name(queue.clone(), queue).await;
            }

            #[tokio::test]
            #[ignore = "needs Redis: run under scripts/with-services"]
            async fn redis() {
                let namespace = Token::random().to_string();
                super::$name(connect(&namespace).await, connect(&namespace).await).await;
            }
        })*

        /// The two ends start from different nodes, and each test's keys are on a node by chance.
        #[tokio::test]
        #[ignore = "needs redis-server"]
        async fn the_suite_passes_on_a_cluster() {
            let cluster = servers::Cluster::start(0).await;
            $(
                println!(stringify!($name));
                let namespace = Token::random().to_string();
                let near = connect_to(&cluster.nodes[0].url(), &namespace).await;
                $name(near, connect_to(&cluster.nodes[1].url(), &namespace).await).await;
            )*
        }
    };
}

fn redis_url() -> String {
    std::env::var("GAVEL_TEST_REDIS_URL").expect("GAVEL_TEST_REDIS_URL")
}

async fn connect(namespace: &str) -> Queue {
    connect_to(&redis_url(), namespace).await
}

async fn connect_to(url: &str, namespace: &str) -> Queue {
    Queue::redis(url, Some(namespace.to_owned())).await.unwrap()
}

/// A ticket whose token is its order, so that tests can speak in numbers.
fn ticket(caller: &str, language: LanguageId, order: i64) -> Ticket {
    let token = format!("00000000-0000-4000-8000-{order:012x}").parse().unwrap();
    let caller = Caller::new(TenantId::DEFAULT, caller);
    Ticket { token, language, needs: vec![toolchain(language, None)], caller, order }
}

fn toolchain(language: LanguageId, version: Option<&str>) -> Need {
    Need::Toolchain { language, version: version.map(str::to_owned) }
}

fn with(languages: &[InstalledLanguage]) -> Capabilities<'_> {
    Capabilities::when_idle(languages, Kilobytes(1 << 20))
}

async fn pop(queue: &Queue, languages: &[LanguageId]) -> Option<u32> {
    let installed = languages.iter().map(|id| InstalledLanguage::new(*id, None));
    pop_with(queue, &Vec::from_iter(installed)).await
}

async fn pop_with(queue: &Queue, languages: &[InstalledLanguage]) -> Option<u32> {
    queue.pop(with(languages), ready(())).await.map(|token| token.0.as_u128() as u32)
}

async fn pop_all(queue: &Queue, languages: &[LanguageId]) -> Vec<u32> {
    let mut popped = Vec::new();
    while let Some(order) = pop(queue, languages).await {
        popped.push(order);
    }
    popped
}

async fn a_job_that_names_a_version_waits_for_a_worker_that_has_it(near: Queue, far: Queue) {
    let pinned = |version: &str, order| Ticket {
        needs: vec![toolchain(PYTHON, Some(version))],
        ..ticket("a", PYTHON, order)
    };
    near.push(&[pinned("3.14.0+", 1), pinned("3.11.2", 2), ticket("a", PYTHON, 3)]).await;
    let mut python = [InstalledLanguage::new(PYTHON, Some("3.11.2"))];
    for expected in [Some(2), Some(3), None] {
        assert_eq!(pop_with(&far, &python).await, expected);
    }
    python[0].other_versions.push("3.14.0+".to_owned());
    assert_eq!(pop_with(&far, &python).await, Some(1));
}

async fn a_suite_waits_for_a_worker_whose_toolchain_has_its_framework(near: Queue, far: Queue) {
    let suite = |version: Option<&str>, order| {
        let (name, owned) = ("pytest".to_owned(), version.map(str::to_owned));
        let framework = Need::Framework { language: PYTHON, version: owned, name };
        Ticket { needs: vec![toolchain(PYTHON, version), framework], ..ticket("a", PYTHON, order) }
    };
    near.push(&[suite(None, 1), suite(Some("3.14.0+"), 2), ticket("a", PYTHON, 3)]).await;
    let mut python = [InstalledLanguage::new(PYTHON, Some("3.11.2"))];
    python[0].other_versions.push("3.14.0+".to_owned());
    for (offer, expected) in
        [(("other", None), 3), (("pytest", Some("3.14.0+")), 2), (("pytest", None), 1)]
    {
        python[0].frameworks.push(FrameworkOffer::new(offer.0, offer.1));
        assert_eq!(pop_with(&far, &python).await, Some(expected));
        assert_eq!(pop_with(&far, &python).await, None);
    }
}

async fn a_worker_gets_only_what_it_has_the_memory_and_the_room_for(near: Queue, far: Queue) {
    let needing = |caller, need, order| Ticket {
        needs: vec![toolchain(C, None), need],
        ..ticket(caller, C, order)
    };
    near.push(&[
        needing("a", Need::Memory(Kilobytes((1 << 20) + 1)), 1),
        needing("a", Need::RoomFor(Runs::Many), 2),
        needing("a", Need::RoomFor(Runs::Few), 3),
        needing("a", Need::Memory(Kilobytes(1 << 20)), 4),
        needing("b", Need::RoomFor(Runs::Few), 5),
        needing("b", Need::RoomFor(Runs::Many), 6),
    ])
    .await;
    let languages = [InstalledLanguage::new(C, None)];
    let full =
        [(Runs::Few, Occupant::Everyone), (Runs::Many, Occupant::Caller(ticket("a", C, 0).caller))];
    let crowded = Capabilities { full: &full, is_busy: true, ..with(&languages) };
    let large = Capabilities::when_idle(&languages, Kilobytes(i64::MAX as u64));
    for (worker, expected) in
        [(crowded, &[4, 6][..]), (with(&languages), &[2, 5, 3]), (large, &[1])]
    {
        let mut popped = Vec::new();
        while let Some(token) = far.pop(worker, ready(())).await {
            popped.push(token.0.as_u128() as u32);
        }
        assert_eq!(popped, expected);
    }
}

async fn a_caller_keeps_its_place_for_a_long_job_while_its_short_ones_are_served(
    near: Queue,
    far: Queue,
) {
    let needs = vec![toolchain(C, None), Need::RoomFor(Runs::Many)];
    let long = |caller, order| Ticket { needs: needs.clone(), ..ticket(caller, C, order) };
    near.push(&[long("a", 1), long("b", 2), ticket("a", C, 3)]).await;
    let languages = [InstalledLanguage::new(C, None)];
    let crowded = Capabilities { full: &[(Runs::Many, Occupant::Everyone)], ..with(&languages) };
    assert_eq!(far.pop(crowded, ready(())).await, Some(ticket("a", C, 3).token));
    assert_eq!(pop_all(&far, &[C]).await, [1, 2]);
}

async fn a_callers_jobs_come_oldest_first_and_once(near: Queue, far: Queue) {
    near.push(&[ticket("a", C, 3), ticket("a", GO, 2), ticket("a", C, 4)]).await;
    near.push(&[ticket("a", C, 3), ticket("a", PYTHON, 1)]).await;
    assert_eq!(pop_all(&far, ALL).await, [1, 2, 3, 4]);
}

async fn callers_take_turns_however_many_languages_they_use(near: Queue, far: Queue) {
    near.push(&[ticket("a", C, 1), ticket("a", GO, 2), ticket("a", PYTHON, 3)]).await;
    near.push(&[ticket("b", C, 4), ticket("b", C, 5), ticket("c:{}", GO, 6)]).await;
    assert_eq!(pop_all(&far, ALL).await, [1, 4, 6, 2, 5, 3]);
}

fn of_tenant(tenant: i64, ticket: Ticket) -> Ticket {
    Ticket { caller: Caller { tenant: TenantId(tenant), ..ticket.caller }, ..ticket }
}

async fn more_keys_buy_a_tenant_no_more_turns(near: Queue, far: Queue) {
    let many = [("a", C, 1), ("a", C, 2), ("b", GO, 3), ("c", C, 4)];
    near.push(&many.map(|(key, language, order)| of_tenant(1, ticket(key, language, order)))).await;
    near.push(&[5, 6, 7].map(|order| of_tenant(2, ticket("a", C, order)))).await;
    assert_eq!(pop_all(&far, ALL).await, [1, 5, 3, 6, 4, 7, 2]);
}

async fn a_tenant_whose_room_is_full_holds_up_no_other(near: Queue, far: Queue) {
    let needs = vec![toolchain(C, None), Need::RoomFor(Runs::Many)];
    let long = |tenant, key, order| {
        of_tenant(tenant, Ticket { needs: needs.clone(), ..ticket(key, C, order) })
    };
    near.push(&[long(1, "a", 1), long(1, "b", 2), long(1, "c", 3), long(2, "a", 4)]).await;
    let languages = [InstalledLanguage::new(C, None)];
    let full = [(Runs::Many, Occupant::Tenant(TenantId(1)))];
    let crowded = Capabilities { full: &full, ..with(&languages) };
    assert_eq!(far.pop(crowded, ready(())).await, Some(long(2, "a", 4).token));
    assert_eq!(far.pop(crowded, ready(())).await, None);
    assert_eq!(pop_all(&far, &[C]).await, [1, 2, 3]);
}

async fn a_flood_delays_another_caller_by_one_job(near: Queue, far: Queue) {
    let flood: Vec<_> = (1..=5000).map(|order| ticket("flood", C, order)).collect();
    near.push(&flood).await;
    assert_eq!(pop(&far, ALL).await, Some(1));
    near.push(&[ticket("other", C, 5001)]).await;
    near.push(&flood[1..]).await;
    assert_eq!([pop(&far, ALL).await, pop(&far, ALL).await], [Some(2), Some(5001)]);
}

async fn a_worker_gets_only_what_it_can_run(near: Queue, far: Queue) {
    near.push(&[ticket("a", GO, 1), ticket("a", C, 2), ticket("b", GO, 3), ticket("c", C, 4)])
        .await;
    assert_eq!(pop(&far, &[]).await, None);
    assert_eq!(pop_all(&far, &[C, PYTHON]).await, [2, 4]);
    assert_eq!(pop_all(&far, &[GO]).await, [1, 3]);
}

async fn a_worker_must_have_the_checkers_language_too(near: Queue, far: Queue) {
    let checked =
        Ticket { needs: vec![toolchain(C, None), toolchain(PYTHON, None)], ..ticket("a", C, 1) };
    near.push(&[checked, ticket("a", C, 2)]).await;
    assert_eq!(pop_all(&far, &[PYTHON, GO]).await, [0_u32; 0]);
    assert_eq!(pop_all(&far, &[C, GO]).await, [2]);
    assert_eq!(pop_all(&far, &[C, PYTHON]).await, [1]);
}

async fn a_push_wakes_a_waiting_worker(near: Queue, far: Queue) {
    let job = ticket("a", C, 1);
    let push_later = async {
        sleep(Duration::from_millis(50)).await;
        near.push(&[ticket("a", GO, 2)]).await;
        near.push(std::slice::from_ref(&job)).await;
    };
    let c = [InstalledLanguage::new(C, None)];
    let (popped, ()) = tokio::join!(timeout(SOON, far.pop(with(&c), pending())), push_later);
    assert_eq!(popped, Ok(Some(job.token)));
}

async fn racing_workers_share_the_jobs_out(near: Queue, far: Queue) {
    let jobs: Vec<_> =
        (0..300).map(|n| ticket(&(n % 7).to_string(), ALL[n % 3], n as i64)).collect();
    near.push(&jobs).await;
    let popped =
        join_all([&near, &far, &near, &far].map(|queue| pop_all(queue, ALL))).await.concat();
    assert_eq!((popped.len(), popped.iter().collect::<HashSet<_>>().len()), (300, 300));
}

async fn a_watch_wakes_when_all_its_tokens_have_finished(near: Queue, far: Queue) {
    let [a, b, known] = [(); 3].map(|()| Token::random());
    let (mut first, mut all) = (far.watch(&[a]), far.watch(&[a, b, known]));
    all.forget(known);
    near.announce(Event::Finished(a)).await;
    timeout(SOON, first.changed()).await.unwrap();
    assert_eq!(first.changed().now_or_never(), None, "it must not spin");
    assert_eq!(all.changed().now_or_never(), None);
    near.announce(Event::Finished(b)).await;
    timeout(SOON, all.changed()).await.unwrap();
}

async fn a_cancellation_reaches_its_worker_its_waiter_and_the_callbacks(near: Queue, far: Queue) {
    let token = Token::random();
    let (mut watch, mut cancellations) = (far.watch(&[token]), far.cancellations());
    let (mut callbacks, languages) =
        (far.subscribe(Topic::Callbacks), far.subscribe(Topic::Languages));
    near.announce(Event::Cancelled(token)).await;
    assert_eq!(timeout(SOON, cancellations.recv()).await, Ok(Ok(token)));
    timeout(SOON, watch.changed()).await.unwrap();
    timeout(SOON, callbacks.changed()).await.unwrap().unwrap();
    assert!(!languages.has_changed().unwrap());
}

async fn a_live_runs_line_carries_input_and_ends_with_its_worker(near: Queue, far: Queue) {
    let token = Token::random();
    let mut server = near.open_line(token).await.unwrap();
    let mut worker = far.join_line(token).await.unwrap();
    server.sender.send(LiveInput::EndOfStdin).await.unwrap();
    assert_eq!(timeout(SOON, worker.receiver.receive()).await, Ok(Some(LiveInput::EndOfStdin)));
    drop(worker);
    assert_eq!(timeout(SOON, server.receiver.receive()).await, Ok(None));
}

on_both!(
    a_live_runs_line_carries_input_and_ends_with_its_worker,
    a_job_that_names_a_version_waits_for_a_worker_that_has_it,
    a_suite_waits_for_a_worker_whose_toolchain_has_its_framework,
    a_callers_jobs_come_oldest_first_and_once,
    callers_take_turns_however_many_languages_they_use,
    a_flood_delays_another_caller_by_one_job,
    more_keys_buy_a_tenant_no_more_turns,
    a_tenant_whose_room_is_full_holds_up_no_other,
    a_worker_gets_only_what_it_can_run,
    a_worker_must_have_the_checkers_language_too,
    a_worker_gets_only_what_it_has_the_memory_and_the_room_for,
    a_caller_keeps_its_place_for_a_long_job_while_its_short_ones_are_served,
    a_push_wakes_a_waiting_worker,
    racing_workers_share_the_jobs_out,
    a_watch_wakes_when_all_its_tokens_have_finished,
    a_cancellation_reaches_its_worker_its_waiter_and_the_callbacks,
);

#[tokio::test]
async fn a_watch_looks_again_when_no_event_comes() {
    let (mut watch, start) = (Queue::in_process().watch(&[Token::random()]), Instant::now());
    watch.changed().await;
    assert!(start.elapsed() > SOON);
}

#[tokio::test]
async fn a_draining_process_gets_only_the_jobs_that_requests_wait_for() {
    let queue = Queue::in_process();
    let jobs = [1, 2, 3].map(|order| ticket("a", C, order));
    queue.push(&jobs).await;
    let _watch = queue.watch(&[jobs[1].token]);
    queue.serve_only_awaited();
    assert_eq!(pop_all(&queue, ALL).await, [2]);
}

#[tokio::test]
async fn redis_that_is_down_opens_and_takes_pushes() {
    // Bound but not listening, so it refuses connections and nobody else can have the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("redis://{}", socket.local_addr().unwrap());
    let queue = connect_to(&url, "down").await;
    queue.push(&[ticket("a", C, 1)]).await;
    assert!(matches!(queue.probe().await, Err(Error::Unavailable(_))));
}

#[tokio::test]
#[ignore = "needs Redis: run under scripts/with-services"]
async fn a_wrong_or_missing_password_stops_the_start_and_is_not_quoted() {
    let url = redis_url();
    let (_, server) = url.rsplit_once('@').expect("the test Redis has a password");
    for url in [format!("redis://:hunter2@{server}"), format!("redis://{server}"), "hunter2".into()]
    {
        let Err(Error::Refused(cause)) = Queue::redis(&url, None).await else { panic!("{url}") };
        assert!(!cause.contains("hunter2"));
    }
}

#[tokio::test]
#[ignore = "needs Redis: run under scripts/with-services"]
async fn namespaces_share_neither_jobs_nor_sweeps() {
    let [ours, theirs] = [(); 2].map(|()| Token::random().to_string());
    let (a, b, stranger) = (connect(&ours).await, connect(&ours).await, connect(&theirs).await);
    a.push(&[ticket("a", C, 1)]).await;
    assert_eq!(pop(&stranger, ALL).await, None);
    let period = Duration::from_secs(600);
    assert!(a.take_turn_to_sweep(period).await);
    assert!(!b.take_turn_to_sweep(period).await);
    assert!(stranger.take_turn_to_sweep(period).await);
}

#[tokio::test]
#[ignore = "needs Redis: run under scripts/with-services"]
async fn pushing_again_mends_any_evicted_key_and_an_empty_queue_leaves_only_its_clock() {
    let mut redis = redis::Client::open(redis_url()).unwrap().get_connection().unwrap();
    for key in ["lane:50:0:a", "callers:50:0", "tenants:50", "needs", "clock"] {
        let namespace = Token::random().to_string();
        let (queue, prefix) = (connect(&namespace).await, format!("gavel:{{{namespace}}}:"));
        let jobs = [ticket("a", C, 1), ticket("b", C, 2)];
        queue.push(&jobs).await;
        assert_eq!(redis::cmd("DEL").arg(format!("{prefix}{key}")).query(&mut redis), Ok(1));
        let mut popped = pop_all(&queue, ALL).await;
        queue.push(&jobs).await;
        popped.extend(pop_all(&queue, ALL).await);
        assert!(popped.contains(&1) && popped.contains(&2), "{key}");
        let keys = redis::cmd("KEYS").arg(format!("{prefix}*")).query(&mut redis);
        assert_eq!(keys, Ok(vec![format!("{prefix}clock")]), "{key}");
    }
}
