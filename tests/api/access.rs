//! Tokens, addresses and origins, beyond what the recording of Judge0 shows.

use reqwest::Method;
use serde_json::json;

use crate::support::{Connection, Response};
use crate::{bash, stored, with, without_worker};

const TOKEN: &str = "00000000-0000-4000-8000-000000000000";

#[tokio::test]
async fn only_pages_and_probes_answer_without_the_token() {
    let gavel = without_worker().set("AUTHN_TOKEN", "s3cret").start_cold().await;
    let one = format!("/submissions/{TOKEN}");
    let reads = "/submissions /submissions/batch /languages /languages/all /languages/71 /statuses \
                 /about /version /license /config_info /isolate /system_info /workers /statistics";
    let writes = [
        "/submissions",
        "/submissions/batch",
        "/authenticate",
        "/authorize",
        &format!("{one}/cancel"),
    ];
    let guarded = (reads.split(' ').chain([one.as_str()]).map(|path| (Method::GET, path)))
        .chain(writes.map(|path| (Method::POST, path)))
        .chain([(Method::DELETE, one.as_str())]);
    for (method, path) in guarded {
        let refused = Response::of(gavel.request(method, path)).await.unwrap();
        assert!(refused.error(401).contains("X-Auth-Token"), "{path}");
    }
    for path in ["/", "/docs", "/robots.txt", "/healthz", "/readyz"] {
        assert_eq!(gavel.get(path).await.status, 200, "{path}");
    }
}

#[tokio::test]
async fn a_token_may_come_in_authorization_and_reaches_no_log_or_reply() {
    let setup = without_worker().set("AUTHN_TOKEN", "s3cret").set("AUTHZ_TOKEN", "adm1n");
    let gavel = setup.start_cold().await;
    let bearer = gavel.with_header("Authorization", "Bearer s3cret");
    bearer.submit(bash("true")).await;
    let basic = gavel.request(Method::GET, "/config_info").basic_auth("anyone", Some("s3cret"));
    let config = Response::of(basic).await.unwrap().expect(200);
    assert_eq!(bearer.get("/submissions").await.status, 403);
    assert_eq!(bearer.get("/submissions?X-Auth-User=adm1n").await.status, 200);
    assert_eq!(
        gavel.with_header("Authorization", "Bearer adm1n").get("/version").await.status,
        401
    );

    let seen = format!("{config}{}", gavel.server.log());
    assert!(!seen.contains("s3cret") && !seen.contains("adm1n"), "{seen}");
}

#[tokio::test]
async fn a_wrong_token_is_refused_before_the_body_is_sent() {
    let gavel = without_worker().set("AUTHN_TOKEN", "s3cret").start_cold().await;
    let mut connection = Connection::open(gavel.address()).await;
    let head =
        "POST /submissions HTTP/1.1\r\nHost: a\r\nX-Auth-Token: no\r\nContent-Length: 999\r\n\r\n";
    connection.send(head).await.unwrap();
    assert_eq!(connection.receive().await.unwrap().status(), 401);
}

#[tokio::test]
async fn a_web_page_cannot_use_a_server_that_has_no_token() {
    let guarded = without_worker().start_cold().await;
    let foreign =
        [("Origin", "https://page.example"), ("Origin", "null"), ("Host", "page.example:2358")];
    for (header, value) in foreign {
        let refused = guarded.with_header(header, value).post("/submissions", &bash("true")).await;
        assert!(refused.error(403).contains("ALLOW_ORIGIN"));
        assert_eq!(refused.header("Access-Control-Allow-Origin"), None);
    }
    assert_eq!(stored(&guarded).await, 0);
    let local = guarded.with_header("Origin", "http://localhost:3000").get("/version").await;
    assert_eq!((local.status, local.header("Access-Control-Allow-Origin")), (200, Some("*")));

    for (key, value) in [("ALLOW_ORIGIN", "*"), ("AUTHN_TOKEN", "s3cret")] {
        let open = without_worker().set(key, value).start_cold().await;
        for (header, value) in foreign {
            let reply = open.with_header(header, value).get("/version?X-Auth-Token=s3cret").await;
            assert_eq!(reply.status, 200, "{key} {header}");
        }
    }
}

#[tokio::test]
async fn a_server_behind_a_proxy_answers_to_the_names_that_it_is_given() {
    let setup = without_worker().set("TRUSTED_PROXIES", "127.0.0.1");
    let gavel = setup.set("ALLOW_HOST", "judge.example").start_cold().await;
    let own = gavel.with_header("Host", "judge.example");
    own.with_header("Origin", "https://judge.example").submit(bash("true")).await;
    gavel.with_header("Host", "server:2358").submit(bash("true")).await;

    let unknown = gavel.with_header("Host", "other.example");
    assert!(unknown.get("/version").await.error(403).contains("ALLOW_HOST"));
    assert_eq!(unknown.get("/healthz").await.status, 200);
}

#[tokio::test]
async fn a_trusted_proxy_names_the_client_and_makes_callers_untrusted() {
    let setup = without_worker().set("TRUSTED_PROXIES", "127.0.0.1").set("ALLOW_IP", "192.0.2.7");
    let gavel = setup.start_cold().await;
    let spoofing = gavel.with_header("X-Forwarded-For", "192.0.2.7, 192.0.2.66");
    assert_eq!(spoofing.get("/version").await.error(403), "the address 192.0.2.66 is not allowed");

    let allowed = gavel.with_header("X-Forwarded-For", "192.0.2.7");
    let inward = with(bash("true"), json!({ "callback_url": format!("{}/healthz", gavel.url) }));
    let refused = allowed.post("/submissions", &inward).await.expect(422);
    assert!(refused["callback_url"][0].as_str().unwrap().contains("CALLBACKS_ALLOW_PRIVATE"));
    assert_eq!(stored(&allowed).await, 0);
}
