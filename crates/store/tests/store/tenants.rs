use std::time::Duration;

use gavel_core::{Caller, Role, TenantId, TenantSettings, Token};
use gavel_store::{
    Admission, Batch, CallbackSecret, KeyDigest, NewSubmission, Parts, PutTenant, Quota,
};

use crate::support::*;

on_both!(
    a_key_is_known_by_its_digest_and_revoking_the_last_keeps_the_demand,
    each_quota_counts_its_own_tenant_and_no_rejudge,
    a_tenants_backlog_has_only_its_own_jobs_and_callbacks,
    usage_follows_what_is_stored_and_run,
    each_tenant_has_its_own_retention,
    a_deleted_tenant_leaves_nothing_to_its_namesake,
    two_secrets_sign_only_while_they_overlap,
    an_allowance_is_spent_once,
);

async fn tenant(db: &Database, name: &str, settings: TenantSettings) -> TenantId {
    match db.put_tenant(&name.parse().unwrap(), &settings).await.unwrap() {
        PutTenant::Created(tenant) | PutTenant::Changed(tenant) => tenant.id,
        PutTenant::TooMany => panic!(),
    }
}

async fn finished(db: &Database, tenant: TenantId, new: NewSubmission) -> Token {
    let token = new.token;
    db.accept(&batch_from(tenant, new)).await.unwrap();
    assert!(db.abort(token, &printed("done")).await.unwrap());
    token
}

async fn a_key_is_known_by_its_digest_and_revoking_the_last_keeps_the_demand(db: &Database) {
    let a = tenant(db, "a", TenantSettings::default()).await;
    let before = db.roster(None).await.unwrap().unwrap();
    assert!(!before.needs_key && db.roster(Some(&before.revision)).await.unwrap().is_none());

    let new = db.create_key(a, Role::Manage).await.unwrap().unwrap();
    let roster = db.roster(Some(&before.revision)).await.unwrap().unwrap();
    assert!(roster.needs_key && !db.stop_demanding_keys().await.unwrap());
    assert_eq!(Some(roster.keys[0].digest), KeyDigest::of(new.key.as_bytes()));
    if let Place::Sqlite(_) = db.place {
        assert!(db.place.holds(&new.stored.id) && !db.place.holds(&new.key[6..]));
    }

    assert_eq!(db.revoke_key(OURS, &new.stored.id).await.unwrap(), None);
    assert_eq!(db.revoke_key(a, &new.stored.id).await.unwrap(), Some(new.stored));
    let roster = db.roster(Some(&roster.revision)).await.unwrap().unwrap();
    assert!(roster.needs_key && roster.keys.is_empty());
    assert!(db.stop_demanding_keys().await.unwrap());
    assert!(!db.roster(None).await.unwrap().unwrap().needs_key);
}

async fn each_quota_counts_its_own_tenant_and_no_rejudge(db: &Database) {
    let a = tenant(db, "a", TenantSettings::default()).await;
    let quota = Quota { max_unfinished: Some(3), cpu_time_per_day: Some(LONG) };
    let transient = || NewSubmission { token: Token::transient(), keep_for: Some(LONG), ..new() };
    let admit = async |caller: &str, new| {
        let caller = Caller::new(a, caller);
        let batch = Batch { caller, quota, max_waiting: 14, ..batch_of(vec![new]) };
        Some(db.accept(&batch).await.unwrap()).filter(|it| !matches!(it, Admission::Accepted(_)))
    };
    db.accept(&batch(10)).await.unwrap();
    db.record_usage(OURS, 1, DAY).await.unwrap();
    let rejudges = Batch { caller: Caller::for_rejudges(a), ..batch(20) };
    db.accept(&rejudges).await.unwrap();
    db.take(tokens(&rejudges)[0], &db.worker().await, Duration::ZERO).await;
    db.expire_leases().await.unwrap();
    db.cancel(tokens(&rejudges)[1]).await.unwrap();
    assert_eq!(db.queue_length().await.unwrap(), 10);
    db.correct_counts().await.unwrap();

    for (key, new) in [("key:1", new()), ("key:2", transient()), ("token:3", new())] {
        assert_eq!(admit(key, new).await, None);
    }
    for new in [new(), transient()] {
        assert_eq!(admit("key:4", new).await, Some(Admission::TenantFull));
    }
    let usage = db.usage(&[a], 0).await.unwrap().remove(0);
    assert_eq!((usage.unfinished, usage.unfinished_rejudges), (3, 19));

    db.place.sql("DELETE FROM gavel.jobs").await;
    db.record_usage(a, 1, LONG).await.unwrap();
    // The day may end during the test, so tomorrow's time is spent too.
    let tomorrow =
        "INSERT INTO gavel.daily_usage (tenant, day, submissions, cpu_micros, stored_bytes)
        SELECT tenant, day + 1, submissions, cpu_micros, stored_bytes FROM gavel.daily_usage";
    db.place.sql(tomorrow).await;
    for new in [new(), transient()] {
        assert_eq!(admit("key:1", new).await, Some(Admission::CpuTimeSpent));
    }
    db.place.sql("UPDATE gavel.daily_usage SET day = day - 2").await;
    assert_eq!(admit("key:1", new()).await, None);
}

async fn a_tenants_backlog_has_only_its_own_jobs_and_callbacks(db: &Database) {
    let a = tenant(db, "a", TenantSettings::default()).await;
    db.accept(&batch(2)).await.unwrap();
    db.accept(&batch_from(a, new())).await.unwrap();
    finished(db, OURS, calling("https://app.example/")).await;
    for (only, expected) in [(Some(OURS), (2, 1)), (Some(a), (1, 0)), (None, (3, 1))] {
        let backlog = db.backlog(only).await.unwrap();
        assert_eq!((backlog.submissions, backlog.callbacks), expected, "{only:?}");
    }
}

async fn usage_follows_what_is_stored_and_run(db: &Database) {
    let a = tenant(db, "a", TenantSettings::default()).await;
    let (first, _) = (finished(db, a, new()).await, finished(db, a, new()).await);
    finished(db, OURS, new()).await;
    let each = ("print(1)".len() + "done".len()) as u64;
    db.record_usage(a, 2, LONG).await.unwrap();
    db.place.sql("UPDATE gavel.daily_usage SET day = day - 3").await;
    db.delete(first).await.unwrap();
    db.correct_counts().await.unwrap();

    let [theirs, ours] = &db.usage(&[a, OURS], 30).await.unwrap()[..] else { panic!() };
    let days = theirs.days.iter().map(|it| (it.submissions, it.cpu_time, it.stored_bytes));
    assert_eq!(Vec::from_iter(days), [(0, Duration::ZERO, each), (2, LONG, 2 * each)]);
    assert_eq!((theirs.stored_submissions, ours.stored_bytes, ours.days.len()), (1, each, 1));
    assert_eq!(db.usage(&[a], 1).await.unwrap()[0].days.len(), 1);
}

async fn each_tenant_has_its_own_retention(db: &Database) {
    let keeping =
        |days| TenantSettings { retention: Some(DAY * days), ..TenantSettings::default() };
    let tenants =
        [tenant(db, "short", keeping(1)).await, OURS, tenant(db, "long", keeping(9)).await];
    let mut tokens = Vec::new();
    for tenant in tenants {
        tokens.push(finished(db, tenant, new()).await);
    }
    let age = "UPDATE gavel.submissions SET created_at = created_at - 432000000;
        UPDATE gavel.results SET finished_at = finished_at - 432000000";
    db.place.sql(age).await;
    for (usual, gone) in [(None, 0), (Some(2 * DAY), 1)] {
        assert_eq!(db.remove_old(usual, 9).await.unwrap(), 1);
        assert_eq!(db.get(tenants[gone], tokens[gone], Parts::NONE).await.unwrap(), None);
    }
    assert!(db.get(tenants[2], tokens[2], Parts::NONE).await.unwrap().is_some());
}

async fn a_deleted_tenant_leaves_nothing_to_its_namesake(db: &Database) {
    let old = tenant(db, "a", TenantSettings::default()).await;
    db.create_key(old, Role::Submit).await.unwrap();
    let (called, waiting) =
        (finished(db, old, calling("http://receiver/")).await, batch_from(old, new()));
    db.accept(&waiting).await.unwrap();
    db.put_problem(old, "p", &Default::default(), None, |_| panic!()).await.unwrap();
    db.add(new()).await;
    assert!(db.delete_tenant(old).await.unwrap() && !db.delete_tenant(OURS).await.unwrap());

    let namesake = tenant(db, "a", TenantSettings::default()).await;
    assert_eq!(db.get(namesake, called, Parts::NONE).await.unwrap(), None);
    assert!(db.roster(None).await.unwrap().unwrap().keys.is_empty());
    assert!(db.callback_terms(called).await.unwrap().is_none());

    let ownerless = Vec::from_iter(db.ownerless_jobs(9).await.unwrap().iter().map(|it| it.token));
    assert_eq!(ownerless, tokens(&waiting));
    db.cancel(ownerless[0]).await.unwrap();
    db.settle_callback(called).await.unwrap();
    db.remove_ownerless_problems().await.unwrap();
    db.place
        .sql(
            "UPDATE gavel.submissions SET created_at = 1; UPDATE gavel.results SET finished_at = 1",
        )
        .await;
    assert_eq!(db.remove_old(None, 9).await.unwrap(), 2);
    assert_eq!(db.list_problems(old, 0, 9).await.unwrap().1, 0);
    assert_eq!(db.usage(&[old], 0).await.unwrap()[0].stored_bytes, 0);
}

async fn two_secrets_sign_only_while_they_overlap(db: &Database) {
    let token = db.add(new()).await;
    let signing = async || db.callback_terms(token).await.unwrap().unwrap().secrets;
    assert!(signing().await.current == CallbackSecret::Configured);
    let first = db.rotate_callback_secret(OURS, DAY).await.unwrap().unwrap().current;
    let during = signing().await;
    assert!(during.current == first && during.previous.unwrap().0 == CallbackSecret::Configured);
    db.rotate_callback_secret(OURS, Duration::ZERO).await.unwrap();
    let after = signing().await;
    assert!(after.current != first && after.previous.is_none());
}

async fn an_allowance_is_spent_once(db: &Database) {
    let spend = async |tenant| db.spend_allowance(TenantId(tenant), DAY, 3 * DAY).await.unwrap();
    let spent = futures_util::future::join_all([1; 8].map(spend)).await;
    assert_eq!(spent.iter().filter(|it| it.is_ok()).count(), 3);
    assert!((DAY - 2 * LONG..=DAY).contains(&spend(1).await.unwrap_err()));
    assert_eq!(spend(2).await, Ok(()));
}
