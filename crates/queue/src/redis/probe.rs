//! Tries whether a server can do the queue's work. One that answers `PING` may still be a replica,
//! be full, forbid scripts, or belong to a Cluster in which another node has the keys.

use std::sync::LazyLock;

use redis::aio::MultiplexedConnection;
use redis::{ErrorKind, RedisError, RedisResult, Script};

use super::names::Names;

const SOURCE: &str = include_str!("probe.lua");
static SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(SOURCE));

pub(super) async fn run(connection: &mut MultiplexedConnection, names: &Names) -> RedisResult<()> {
    let mut call = SCRIPT.key(format!("{}probe", names.prefix()));
    call.arg(format!("{}:probe", names.channel())).invoke_async(connection).await
}

/// Tries the right to load scripts, which [`run`] does not need once the server has its script.
pub(super) async fn load(connection: &mut MultiplexedConnection) -> RedisResult<()> {
    SCRIPT.load_async(connection).await.map(drop)
}

/// Whether the server has reached `maxmemory`. Jobs can still be taken out then, which makes room.
///
/// Redis 6 gives every error in a script the same code, so only the text tells them apart.
pub(super) fn is_full(error: &RedisError) -> bool {
    error.detail().is_some_and(|detail| detail.contains("'maxmemory'"))
}

/// Whether the URL, the password or the user's rights are wrong.
pub(super) fn is_refusal(error: &RedisError) -> bool {
    use ErrorKind::{AuthenticationFailed, InvalidClientConfig, RESP3NotSupported};
    matches!(error.kind(), AuthenticationFailed | InvalidClientConfig | RESP3NotSupported)
        || matches!(error.code(), Some("NOAUTH" | "WRONGPASS" | "NOPERM"))
}

pub(super) fn describe(error: &RedisError) -> String {
    if is_full(error) {
        "it has reached its maxmemory".to_owned()
    } else if error.detail().is_some_and(|detail| detail.contains("read only replica")) {
        "it is a read-only replica".to_owned()
    } else {
        error.to_string()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_probe_runs_every_command_of_the_other_scripts() {
        let scripts =
            [include_str!("push.lua"), include_str!("pop.lua"), include_str!("relay.lua")];
        for call in scripts.concat().split("redis.call('").skip(1) {
            let (command, _) = call.split_once('\'').unwrap();
            assert!(super::SOURCE.contains(&format!("redis.call('{command}'")), "{command}");
        }
    }
}
