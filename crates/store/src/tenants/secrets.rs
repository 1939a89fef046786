//! The secrets with which each tenant's callbacks are signed.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use gavel_core::{TenantId, Token};
use time::OffsetDateTime;

use super::random_bytes;
use crate::Store;
use crate::db::{Error, millis, timestamp};

/// Signing needs the secret itself, so it cannot be stored as a digest.
#[derive(Clone, PartialEq, Eq)]
pub enum CallbackSecret {
    /// The default tenant uses the workers' setting, if there is one, until its first rotation.
    Configured,
    Own(String),
}

pub struct Secrets {
    pub current: CallbackSecret,
    /// During a rotation, the secret before it signs too, until this moment.
    pub previous: Option<(CallbackSecret, OffsetDateTime)>,
}

/// What a tenant's settings say, at this moment, of one of its callbacks.
pub struct CallbackTerms {
    pub secrets: Secrets,
    /// The operator may have withdrawn what allowed a private address when it was accepted.
    pub forbids_private: bool,
}

type SecretsRow = (Option<String>, Option<String>, Option<i64>);

const COLUMNS: &str = "callback_secret, previous_secret, CASE WHEN
    previous_secret_until > (SELECT now FROM gavel.clock) THEN previous_secret_until END";

impl Store {
    pub async fn callback_secrets(&self, tenant: TenantId) -> Result<Secrets, Error> {
        let sql = format!("SELECT {COLUMNS} FROM gavel.tenants WHERE id = $1");
        secrets(self.db.read_one(self.db.query(&sql).bind(tenant.0)).await?.one()?)
    }

    /// Gives the tenant a new secret, and lets the present one sign beside it for `overlap`.
    /// Returns `None` when the tenant is gone.
    pub async fn rotate_callback_secret(
        &self,
        tenant: TenantId,
        overlap: Duration,
    ) -> Result<Option<Secrets>, Error> {
        let sql = format!(
            "UPDATE gavel.tenants SET callback_secret = $2, previous_secret = callback_secret,
                 previous_secret_until = (SELECT now FROM gavel.clock) + $3
             WHERE id = $1 AND name IS NOT NULL RETURNING {COLUMNS}"
        );
        let query = self.db.query(&sql).bind(tenant.0).bind(generate()?).bind(millis(overlap));
        Ok(self.change(query).await?.map(secrets)?.pop())
    }

    /// Returns `None` when the submission or its tenant is gone.
    pub async fn callback_terms(&self, token: Token) -> Result<Option<CallbackTerms>, Error> {
        let sql = format!(
            "SELECT {COLUMNS}, NOT coalesce(allow_private_callbacks, id = 0) FROM gavel.tenants
             WHERE name IS NOT NULL AND id = (SELECT tenant FROM gavel.submissions WHERE token = $1)"
        );
        let rows = self.db.read_one(self.db.query(&sql).bind_token(token)).await?;
        let terms = rows.map(|(current, previous, until, forbids_private)| {
            Ok(CallbackTerms { secrets: secrets((current, previous, until))?, forbids_private })
        });
        Ok(terms?.pop())
    }
}

/// A secret in the form that the libraries for Standard Webhooks take.
pub(super) fn generate() -> Result<String, Error> {
    Ok(format!("whsec_{}", STANDARD.encode(random_bytes::<32>()?)))
}

fn secrets((current, previous, until): SecretsRow) -> Result<Secrets, Error> {
    let secret =
        |text: Option<String>| text.map_or(CallbackSecret::Configured, CallbackSecret::Own);
    let until = until.map(timestamp).transpose()?;
    Ok(Secrets { current: secret(current), previous: until.map(|until| (secret(previous), until)) })
}
