use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn check(url: &str, allow_private: bool, services: &[&str]) -> Result<(), Forbidden> {
    let services: Vec<_> = services.iter().map(|service| service.parse().unwrap()).collect();
    let rules = AddressRules { allow_private, services: &services };
    CallbackTarget::parse(url).unwrap().check_visible(&rules)
}

#[test]
fn only_http_urls_are_targets() {
    let long_host = format!("http://{}example/", "a.".repeat(130));
    for text in ["", "not a url", "ftp://example.com/", "file:///etc", "http://", &long_host] {
        assert_eq!(CallbackTarget::parse(text).err(), Some(InvalidCallback::NotHttp), "{text}");
    }
    let long = format!("http://example.com/{}", "a".repeat(CallbackTarget::MAX_LEN));
    assert_eq!(CallbackTarget::parse(&long).err(), Some(InvalidCallback::TooLong));
}

#[test]
fn the_receiver_holds_no_secret() {
    let target = CallbackTarget::parse("HTTPS://user:pass@Example.com:8443/a?key=1").unwrap();
    assert_eq!(target.receiver(), "https://example.com:8443");
}

#[test]
fn private_addresses_need_permission_however_they_are_spelt() {
    let hosts = "127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 0 localhost LOCALHOST. a.localhost \
        10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 198.18.0.1 240.0.0.1 [::] [::1] \
        [::ffff:127.0.0.1] [::10.0.0.1] [64:ff9b::a00:1] [64:ff9b:1::1] [2002:c0a8:101::] \
        [2001::1] [fc00::1] [fec0::1] example.com@10.0.0.1";
    for host in hosts.split_whitespace() {
        let url = format!("http://{host}/");
        assert_eq!(check(&url, false, &[]), Err(Forbidden::Private), "{host}");
        assert_eq!(check(&url, true, &[]), Ok(()), "{host}");
    }
}

#[test]
fn link_local_and_metadata_addresses_are_never_allowed() {
    let hosts = "169.254.169.254 169.254.170.2 2852039166 [::ffff:169.254.169.254] [fe80::1] \
        [64:ff9b::a9fe:a9fe] [2002:a9fe:a9fe::] [fd00:ec2::254] [fd00:ec2::23] [fd20:ce::254] \
        100.100.100.200 168.63.129.16 192.0.0.192 metadata.google.internal. 224.0.0.1 [ff02::1] \
        255.255.255.255";
    for host in hosts.split_whitespace() {
        assert_eq!(
            check(&format!("http://{host}/"), true, &[]),
            Err(Forbidden::Reserved),
            "{host}"
        );
    }
}

#[test]
fn public_addresses_and_unresolved_names_pass() {
    let hosts = "1.1.1.1 172.32.0.1 100.128.0.1 [2606:4700::1] [64:ff9b::101:101] example.com \
        notlocalhost";
    for host in hosts.split_whitespace() {
        assert_eq!(check(&format!("https://{host}/"), false, &[]), Ok(()), "{host}");
    }
}

#[test]
fn the_deployments_own_services_are_never_allowed() {
    let services = ["127.0.0.1:5432", "10.0.0.7:6379"];
    for own in ["localhost:5432", "[::1]:5432", "0:5432", "10.0.0.2:5432", "[::ffff:a00:7]:6379"] {
        let url = format!("http://{own}/");
        assert_eq!(check(&url, true, &services), Err(Forbidden::OwnService), "{own}");
    }
    for other in ["localhost:5433", "10.0.0.8:6379", "10.0.0.7", "1.1.1.1:5432"] {
        assert_eq!(check(&format!("http://{other}/"), true, &services), Ok(()), "{other}");
    }
}

#[test]
fn credentials_follow_a_redirect_only_within_one_receiver() {
    let target = CallbackTarget::parse("https://user:p%40ss@example.com/a").unwrap();
    let hop = |location| target.redirected(location).map(|next| next.url().to_string());
    assert_eq!(hop("/b").unwrap(), "https://user:p%40ss@example.com/b");
    assert_eq!(hop("https://example.com/b").unwrap(), "https://user:p%40ss@example.com/b");
    assert_eq!(hop("http://example.com/b").unwrap(), "http://example.com/b");
    assert_eq!(hop("//example.org/b").unwrap(), "https://example.org/b");
    assert_eq!(hop("gopher://example.com/"), Err(InvalidCallback::NotHttp));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn wrapping_an_address_in_ipv6_changes_nothing(bits: u32, allow_private: bool) {
        let rules = AddressRules { allow_private, services: &[] };
        let check = |ip: IpAddr| rules.check(SocketAddr::new(ip, 80));
        let plain = check(Ipv4Addr::from_bits(bits).into());
        let bits = u128::from(bits);
        for wrapped in [0xffff << 32 | bits, 0x64_ff9b << 96 | bits, 0x2002 << 112 | bits << 80] {
            prop_assert_eq!(check(Ipv6Addr::from_bits(wrapped).into()), plain);
        }
    }
}
