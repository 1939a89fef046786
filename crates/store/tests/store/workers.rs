use std::time::Duration;

use gavel_core::{InstalledLanguage, LanguageId, Live, Plan, State, Token};
use gavel_store::{Change, Heartbeat, WorkerStatus};

use crate::support::*;

fn language(id: u32, version: &str) -> InstalledLanguage {
    InstalledLanguage::new(LanguageId(id), Some(version))
}

fn beat(languages: &[InstalledLanguage], valid_for: Duration) -> Heartbeat {
    let (name, sandbox, languages) = ("host".to_owned(), "cgroup".to_owned(), languages.to_vec());
    let memory = gavel_core::Kilobytes(1 << 20);
    Heartbeat { name, slots: 2, memory, sandbox, warm: true, draining: false, languages, valid_for }
}

async fn live_workers_are_listed_with_their_load(db: &Database) {
    let (alive, gone) = (db.worker().await, db.worker().await);
    db.heartbeat(&alive, &Heartbeat { warm: false, ..beat(&[], LONG) }).await.unwrap();
    db.heartbeat(&alive, &Heartbeat { draining: true, ..beat(&[], LONG) }).await.unwrap();
    db.heartbeat(&gone, &beat(&[], Duration::ZERO)).await.unwrap();
    db.take(db.add(new()).await, &alive, LONG).await;
    let mut live = new();
    live.request.plan = Plan::Live(Live::default());
    db.take(db.add(live).await, &alive, LONG).await;
    let (name, sandbox, warm, draining) = ("host".to_owned(), "cgroup".to_owned(), true, true);
    let status = WorkerStatus { name, slots: 2, busy: 1, live_runs: 1, sandbox, warm, draining };
    assert_eq!(db.workers(None).await.unwrap(), [status]);
}

async fn the_versions_of_all_live_workers_are_offered(db: &Database) {
    let workers = [db.worker().await, db.worker().await, db.worker().await];
    let beats = [("3.9", Duration::ZERO), ("3.11", LONG), ("3.12", LONG)];
    for (worker, (version, valid_for)) in workers.iter().zip(beats) {
        let beat = beat(&[language(71, version)], valid_for);
        db.heartbeat(worker, &beat).await.unwrap();
    }
    let offered = db.announcements().await.unwrap().languages().unwrap();
    let mut versions: Vec<_> = offered[0].versions().collect();
    versions.sort_unstable();
    assert_eq!(versions, ["3.11", "3.12"]);
}

async fn languages_are_remembered_until_their_workers_are_forgotten(db: &Database) {
    assert_eq!(db.announcements().await.unwrap().languages(), None);
    let (old, new) = (db.worker().await, db.worker().await);
    let (c, python, newer_python) =
        (language(50, "12"), language(71, "3.11"), language(71, "3.12"));
    db.heartbeat(&old, &beat(&[c.clone(), python.clone()], Duration::ZERO)).await.unwrap();
    db.place.sql("UPDATE gavel.workers SET alive_until = alive_until - 7200000").await;
    db.forget_workers(None).await.unwrap();
    assert_eq!(db.announcements().await.unwrap().languages().unwrap(), [c.clone(), python]);

    let newer = beat(std::slice::from_ref(&newer_python), LONG);
    db.heartbeat(&new, &newer).await.unwrap();
    db.forget_workers(Some(DAY)).await.unwrap();
    assert_eq!(db.announcements().await.unwrap().languages().unwrap(), [c, newer_python]);

    db.forget_workers(Some(LONG)).await.unwrap();
    assert_eq!(db.announcements().await.unwrap().languages().unwrap(), newer.languages);
}

async fn a_restarted_worker_replaces_its_earlier_self(db: &Database) {
    let (earlier, later) = (db.worker().await, db.worker().await);
    db.heartbeat(&earlier, &beat(&[language(50, "12")], Duration::ZERO)).await.unwrap();
    db.heartbeat(&later, &beat(&[language(50, "12")], LONG)).await.unwrap();
    db.forget_workers(None).await.unwrap();
    db.heartbeat(&later, &beat(&[], LONG)).await.unwrap();
    assert_eq!(db.announcements().await.unwrap().languages().unwrap(), []);
}

async fn a_job_is_stranded_once_it_has_waited_for_a_language_that_nobody_has(db: &Database) {
    let (token, worker) = (db.add(new()).await, db.worker().await);
    assert_eq!(db.stranded(Duration::ZERO, 10).await.unwrap(), []);
    db.heartbeat(&worker, &beat(&[language(50, "12")], LONG)).await.unwrap();
    assert_eq!(db.stranded(LONG, 10).await.unwrap(), []);
    assert_eq!(db.stranded(Duration::ZERO, 10).await.unwrap()[0].token, token);
    db.heartbeat(&worker, &beat(&[language(71, "3.11")], LONG)).await.unwrap();
    assert_eq!(db.stranded(Duration::ZERO, 10).await.unwrap(), []);
}

async fn an_order_that_was_left_behind_goes_with_a_later_one(db: &Database) {
    let worker = db.worker().await;
    db.heartbeat(&worker, &beat(&[], LONG)).await.unwrap();
    let [old, recent, new] = [(); 3].map(|()| Token::random());
    let change = Change::Install("go".to_owned());
    db.order(old, &change).await.unwrap();
    db.place.sql("UPDATE gavel.install_orders SET created_at = 0").await;
    db.order(recent, &change).await.unwrap();
    db.order(new, &change).await.unwrap();
    assert_eq!(db.order_status(old).await.unwrap(), []);
    assert_eq!(db.order_status(recent).await.unwrap().len(), 1);
}

on_both!(
    an_order_that_was_left_behind_goes_with_a_later_one,
    live_workers_are_listed_with_their_load,
    the_versions_of_all_live_workers_are_offered,
    languages_are_remembered_until_their_workers_are_forgotten,
    a_restarted_worker_replaces_its_earlier_self,
    a_job_is_stranded_once_it_has_waited_for_a_language_that_nobody_has,
);

#[tokio::test]
async fn on_sqlite_a_lone_worker_takes_over_at_once() {
    let db = Database::sqlite().await;
    let (token, first) = (db.add(new()).await, db.worker().await);
    db.heartbeat(&first, &beat(&[], LONG)).await.unwrap();
    db.take(token, &first, LONG).await;

    let second = db.worker().await;
    assert_eq!(db.state(token).await, Some(State::Running));
    drop((first, second));
    let third = db.worker().await;
    assert_eq!(db.workers(None).await.unwrap(), []);
    assert_eq!(db.take(token, &third, LONG).await.deaths, 1);
}
