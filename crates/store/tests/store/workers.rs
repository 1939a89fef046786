use std::time::Duration;

use gavel_core::{InstalledLanguage, LanguageId, Status};
use gavel_store::{Heartbeat, WorkerStatus};

use crate::support::*;

fn language(id: u32, version: &str) -> InstalledLanguage {
    InstalledLanguage { id: LanguageId(id), version: Some(version.to_owned()) }
}

fn beat(languages: &[InstalledLanguage], valid_for: Duration) -> Heartbeat {
    let (name, sandbox, languages) = ("host".to_owned(), "cgroup".to_owned(), languages.to_vec());
    Heartbeat { name, slots: 2, sandbox, warm: true, draining: false, languages, valid_for }
}

async fn live_workers_are_listed_with_their_load(db: &Database) {
    let (alive, gone) = (db.worker().await, db.worker().await);
    db.heartbeat(&alive, &Heartbeat { warm: false, ..beat(&[], LONG) }).await.unwrap();
    db.heartbeat(&alive, &Heartbeat { draining: true, ..beat(&[], LONG) }).await.unwrap();
    db.heartbeat(&gone, &beat(&[], Duration::ZERO)).await.unwrap();
    db.take(db.add(new()).await, &alive, LONG).await;
    let (name, sandbox) = ("host".to_owned(), "cgroup".to_owned());
    let status = WorkerStatus { name, slots: 2, busy: 1, sandbox, warm: true, draining: true };
    assert_eq!(db.workers().await.unwrap(), [status]);
}

async fn languages_outlast_their_workers_until_others_have_long_taken_over(db: &Database) {
    assert_eq!(db.languages().await.unwrap(), None);
    let (old, new) = (db.worker().await, db.worker().await);
    let (c, python, newer_python) =
        (language(50, "12"), language(71, "3.11"), language(71, "3.12"));
    db.heartbeat(&old, &beat(&[c.clone(), python.clone()], Duration::ZERO)).await.unwrap();
    let pass_two_hours = "UPDATE gavel.workers SET alive_until = alive_until - 7200000";
    db.place.sql(pass_two_hours).await;
    db.forget_old_workers().await.unwrap();
    assert_eq!(db.languages().await.unwrap().unwrap(), [c.clone(), python.clone()]);

    db.heartbeat(&old, &beat(&[c.clone(), python], Duration::ZERO)).await.unwrap();
    let newer = beat(std::slice::from_ref(&newer_python), LONG);
    db.heartbeat(&new, &newer).await.unwrap();
    assert_eq!(db.languages().await.unwrap().unwrap(), [c, newer_python]);

    db.place.sql(pass_two_hours).await;
    db.heartbeat(&new, &newer).await.unwrap();
    assert_eq!(db.languages().await.unwrap().unwrap(), newer.languages);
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

on_both!(
    live_workers_are_listed_with_their_load,
    languages_outlast_their_workers_until_others_have_long_taken_over,
    a_job_is_stranded_once_it_has_waited_for_a_language_that_nobody_has,
);

#[tokio::test]
async fn on_sqlite_a_lone_worker_takes_over_at_once() {
    let db = Database::sqlite().await;
    let (token, first) = (db.add(new()).await, db.worker().await);
    db.heartbeat(&first, &beat(&[], LONG)).await.unwrap();
    db.take(token, &first, LONG).await;

    let second = db.worker().await;
    assert_eq!(db.status(token).await, Some(Status::Processing));
    drop((first, second));
    let third = db.worker().await;
    assert_eq!(db.workers().await.unwrap(), []);
    assert_eq!(db.take(token, &third, LONG).await.deaths, 1);
}
