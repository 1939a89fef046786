//! The `Idempotency-Key` header, and what makes a request the same as an earlier one.

use gavel_service::Idempotency;
use sha2::{Digest, Sha256};

use crate::http::{AuthenticatedRequest, Error, Result, run_blocking};

pub const MAX_KEY_LENGTH: usize = 255;

/// The fingerprint covers the parameters, apart from API keys and those that only shape the reply.
/// It also covers `context`, which is whatever else decides the tokens that the reply holds.
pub async fn read(request: &AuthenticatedRequest, context: Vec<u8>) -> Result<Option<Idempotency>> {
    let Some(key) = request.http.headers().get("Idempotency-Key") else { return Ok(None) };
    let key = key.to_str().ok().filter(|key| (1..=MAX_KEY_LENGTH).contains(&key.len()));
    let key = key.map(str::to_owned).ok_or_else(|| {
        Error::bad_request(format!("an Idempotency-Key has 1 to {MAX_KEY_LENGTH} ASCII characters"))
    })?;
    let (service, params) = (request.service.clone(), request.params.clone());
    let fingerprint = run_blocking(request.size, move || {
        let (access, mut digest) = (&service.policy.access, Sha256::new());
        let [first, second] = [&access.authentication.header, &access.authorization.header];
        params.digest(&["wait", "fields", "reveal", first, second], &mut digest);
        digest.chain_update(context).finalize().into()
    });
    Ok(Some(Idempotency { key, fingerprint: fingerprint.await? }))
}
