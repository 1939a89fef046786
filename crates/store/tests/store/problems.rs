use std::fs;
use std::time::Duration;

use gavel_core::{
    Blob, CaseResult, Data, Digest, InstalledLanguage, JuryProgram, LanguageId, Plan, Problem,
    Protocol, TenantId, TestCase, Tests,
};
use gavel_store::{Heartbeat, StoredProblem};
use tempfile::TempDir;

use crate::support::{Database, OURS, new, printed};

on_both!(
    data_is_shared_and_stays_until_nothing_refers_to_it,
    a_failed_upload_changes_nothing,
    tenants_share_neither_ids_nor_data,
    progress_is_read_from_any_case_and_goes_with_its_attempt,
    a_job_is_stranded_unless_one_worker_has_all_its_languages,
);

const LONG: Duration = Duration::from_secs(600);

/// The store takes a digest on trust. Blob 1 takes more than one chunk.
fn blob(number: u8) -> Blob {
    Blob { digest: Digest([number; 32]), size: if number == 1 { 2_500_000 } else { 10 } }
}

fn content(blob: Blob) -> Vec<u8> {
    (0..blob.size).map(|index| (index % 251) as u8 ^ blob.digest.0[0]).collect()
}

/// Only the blobs in `on_disk` can be read.
async fn put(db: &Database, id: &str, blobs: &[u8], on_disk: &[u8]) -> Option<StoredProblem> {
    let folder = TempDir::new().unwrap();
    let file_of = |blob: Blob| folder.path().join(blob.digest.to_string());
    for &number in on_disk {
        fs::write(file_of(blob(number)), content(blob(number))).unwrap();
    }
    let cases = blobs.iter().map(|&number| TestCase::new(Data::Stored(blob(number)), ""));
    let tests = Tests { cases: cases.collect(), ..Tests::default() };
    let stored =
        db.put_problem(OURS, id, &Problem { tests, ..Problem::default() }, None, file_of).await;
    stored.ok().map(|(stored, _)| stored)
}

async fn tenants_share_neither_ids_nor_data(db: &Database) {
    let (ours, other, ids) =
        (put(db, "a", &[2], &[2]).await.unwrap(), TenantId(1), ["a".to_owned()]);
    assert_eq!(db.problems(other, &ids).await.unwrap(), []);
    assert!(!db.delete_problem(other, "a").await.unwrap());
    assert!(db.blob_chunk(other, blob(2).digest, 0).await.is_err());

    let mut problem = Problem::default();
    problem.tests.cases.push(TestCase::new(Data::Stored(blob(2)), ""));
    let file = tempfile::NamedTempFile::new().unwrap();
    let put_other = || db.put_problem(other, "a", &problem, None, |_| file.path().into());
    assert!(put_other().await.is_err(), "the data was not read, so it is shared");
    fs::write(&file, content(blob(2))).unwrap();
    let (theirs, has_replaced) = put_other().await.unwrap();
    assert!(!has_replaced);
    assert_eq!(db.list_problems(other, 0, 9).await.unwrap(), (vec![theirs], 1));
    assert_eq!(db.problems(OURS, &ids).await.unwrap(), [ours]);

    assert!(db.delete_problem(OURS, "a").await.unwrap());
    assert_eq!(kept(db).await, [0; 0]);
    assert_eq!(db.blob_chunk(other, blob(2).digest, 0).await.unwrap(), content(blob(2)));
}

/// Those of the blobs 1 to 3 that are whole once the sweep has done all it can.
async fn kept(db: &Database) -> Vec<u8> {
    db.place.sql("UPDATE gavel.problem_versions SET held_until = 0").await;
    while db.remove_unused_problem_data().await.unwrap() {}
    let mut kept = Vec::new();
    for number in 1..=3 {
        let mut read = Vec::new();
        while let Ok(piece) = db.blob_chunk(OURS, blob(number).digest, read.len() as u64).await {
            read.extend(piece);
        }
        assert!(read.is_empty() || read == content(blob(number)));
        kept.extend((!read.is_empty()).then_some(number));
    }
    kept
}

async fn data_is_shared_and_stays_until_nothing_refers_to_it(db: &Database) {
    let first = put(db, "a", &[1, 2], &[1, 2]).await.unwrap();
    put(db, "b", &[2], &[]).await.unwrap();
    let mut submission = new();
    submission.request.plan = Plan::Problem { version: first.reference(), stop_on_failure: false };
    let token = db.add(submission).await;

    let second = put(db, "a", &[3], &[3]).await.unwrap();
    assert_eq!(db.problems(OURS, &["a".to_owned(), "c".to_owned()]).await.unwrap(), [second]);
    assert_eq!(kept(db).await, [1, 2, 3]);
    assert_eq!(db.problem_tests(&first.reference()).await.unwrap().cases.len(), 2);

    db.abort(token, &printed("done")).await.unwrap();
    assert_eq!(kept(db).await, [2, 3]);
    assert!(db.problem_tests(&first.reference()).await.is_err());
    assert!(
        db.delete_problem(OURS, "b").await.unwrap() && !db.delete_problem(OURS, "b").await.unwrap()
    );
    assert_eq!(kept(db).await, [3]);
}

async fn a_failed_upload_changes_nothing(db: &Database) {
    let first = put(db, "a", &[2], &[2]).await.unwrap();
    assert_eq!(put(db, "a", &[1, 3], &[1]).await, None);
    assert_eq!(db.problems(OURS, &["a".to_owned()]).await.unwrap(), [first]);
    // What it left of blob 1 is not taken for the whole.
    assert_eq!(put(db, "b", &[1], &[]).await, None);
    assert_eq!(kept(db).await, [2]);
}

async fn progress_is_read_from_any_case_and_goes_with_its_attempt(db: &Database) {
    let named = |name: u8| TestCase { name: Some(name.to_string()), ..TestCase::default() };
    let cases: Vec<_> = (0..5).map(|name| CaseResult::skipped(&named(name))).collect();
    let (token, worker) = (db.add(new()).await, db.worker().await);
    let lease = db.take(token, &worker, LONG).await.lease;
    for part in [0..2, 0..3, 3..5] {
        db.add_progress(lease, part.start, &cases[part]).await.unwrap();
    }
    for from in 0..=5 {
        assert_eq!(db.progress(token, from).await.unwrap(), cases[from..]);
    }
    db.take(token, &worker, LONG).await;
    db.add_progress(lease, 0, &cases[..1]).await.unwrap();
    assert_eq!(db.progress(token, 0).await.unwrap(), []);
}

async fn a_job_is_stranded_unless_one_worker_has_all_its_languages(db: &Database) {
    let announce = async |ids: &[u32]| {
        let installed = |&id| InstalledLanguage::new(LanguageId(id), None);
        let beat = Heartbeat {
            memory: gavel_core::Kilobytes(1 << 20),
            name: String::new(),
            slots: 1,
            sandbox: String::new(),
            warm: true,
            draining: false,
            languages: ids.iter().map(installed).collect(),
            valid_for: LONG,
        };
        let worker = db.worker().await;
        db.heartbeat(&worker, &beat).await.unwrap();
        worker
    };
    let mut submission = new();
    submission.request.tests.interactor =
        Some(JuryProgram::new(Protocol::Icpc, LanguageId(54), ""));
    db.add(submission).await;
    db.add(new()).await;

    let _apart = [announce(&[71]).await, announce(&[54]).await];
    let stranded = db.stranded(Duration::ZERO, 10).await.unwrap();
    let needs = Vec::from_iter(stranded.iter().map(|ticket| Vec::from_iter(ticket.toolchains())));
    assert_eq!(needs, [[(LanguageId(71), None), (LanguageId(54), None)]]);
    announce(&[54, 71]).await;
    assert_eq!(db.stranded(Duration::ZERO, 10).await.unwrap(), []);
}
