//! The address rules as a worker applies them. The ranges themselves are tested in `gavel-core`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::calling;
use crate::rig::*;
use crate::support::{Answer, Deployment, Gavel, Listener, eventually};

async fn first_complaint(gavel: &mut Gavel, url: String) -> String {
    let token = gavel.submit(calling(url)).await;
    runner(gavel).wait_for_log(&token).await
}

#[tokio::test]
#[ignore = "needs root and a sandbox"]
async fn a_name_is_judged_by_the_address_that_it_resolves_to() {
    let receiver = Listener::start().await;
    let url = format!("http://receiver.test:{}/", receiver.address.port());
    for allowed in [false, true] {
        let own_hosts =
            r#"echo 127.0.0.1 receiver.test >hosts && mount --bind hosts /etc/hosts && exec "$@""#;
        let mut gavel = setup(Deployment::Single)
            .set("CALLBACKS_ALLOW_PRIVATE", allowed.to_string())
            .wrapper(&[
                "unshare",
                "--mount",
                "--propagation",
                "private",
                "sh",
                "-c",
                own_hosts,
                "sh",
            ])
            .start()
            .await;
        if allowed {
            gavel.submit(calling(&url)).await;
            assert!(
                receiver.wait_for(1).await[0].header("Host").unwrap().starts_with("receiver.test")
            );
        } else {
            let line = first_complaint(&mut gavel, url.clone()).await;
            assert!(line.contains("giving up") && line.contains("private or loopback"), "{line}");
            assert_eq!(receiver.received().len(), 0);
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn a_redirect_does_not_lead_to_the_deployments_own_services() {
    let (postgres, redis) = (Postgres::start().await, Redis::start().await);
    let setup = setup(Deployment::Split).set("DATABASE_URL", postgres.url());
    let mut gavel = setup.set("REDIS_URL", redis.url()).start().await;
    for port in [postgres.port, redis.port] {
        let redirect = Answer::Redirect(307, format!("http://localhost:{port}/"));
        let receiver = Listener::answering(move |_, _| redirect.clone()).await;
        let line = first_complaint(&mut gavel, receiver.url("/")).await;
        assert!(line.contains("giving up") && line.contains("own database or queue"), "{line}");
    }
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_redirect_loop_ends_and_a_proxy_in_the_environment_is_not_used() {
    let proxy = Listener::start().await;
    let setup = setup(Deployment::Single).set("http_proxy", proxy.url(""));
    let mut gavel = setup.set("CALLBACKS_MAX_TRIES", "1").start().await;
    let receiver = Listener::answering(|_, _| Answer::Redirect(308, "/again".to_owned())).await;
    assert!(first_complaint(&mut gavel, receiver.url("/")).await.contains("more than 5 redirects"));
    assert_eq!((receiver.received().len(), proxy.received().len()), (6, 0));
}

#[tokio::test]
#[ignore = "needs a sandbox and openssl"]
async fn https_receivers_must_have_a_trusted_certificate_for_their_name() {
    let setup = setup(Deployment::Single).set("CALLBACKS_MAX_TRIES", "1");
    let (certificate, key) = certify_localhost(setup.folder());
    let mut gavel = setup.set("SSL_CERT_FILE", certificate.display().to_string()).start().await;

    // Starting a client has installed the provider.
    let provider = Arc::clone(rustls::crypto::CryptoProvider::get_default().unwrap());
    let config =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let chain = vec![CertificateDer::from_pem_file(certificate).unwrap()];
    let key = PrivateKeyDer::from_pem_file(key).unwrap();
    let config =
        Arc::new(config.unwrap().with_no_client_auth().with_single_cert(chain, key).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let receiver = std::thread::spawn(move || {
        [(); 2].map(|()| {
            let connection = ServerConnection::new(Arc::clone(&config)).unwrap();
            let mut stream = StreamOwned::new(connection, listener.accept().unwrap().0);
            let first_line = BufReader::new(&mut stream).lines().next()?.ok()?;
            stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").ok().map(|()| first_line)
        })
    });

    let line = first_complaint(&mut gavel, format!("https://127.0.0.1:{port}/other-name")).await;
    assert!(line.contains("certificate"), "{line}");
    gavel.submit(calling(format!("https://localhost:{port}/secure"))).await;
    eventually("the callback", async || receiver.is_finished().then_some(())).await;
    assert_eq!(receiver.join().unwrap(), [None, Some("PUT /secure HTTP/1.1".to_owned())]);
}
