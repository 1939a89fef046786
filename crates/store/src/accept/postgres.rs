//! Admission on PostgreSQL, which is one statement for either kind of submission.

use super::{Admission, Batch, NewSubmission};
use crate::db::{Durability, Error, Tables, int};
use crate::rows::{self, REQUEST_COLUMNS, TICKET_COLUMNS};

impl Batch {
    pub(super) async fn insert_into_postgres(
        &self,
        tables: Tables<'_>,
        durability: Durability,
    ) -> Result<Admission, Error> {
        let Tables { submissions, jobs, .. } = tables;
        let before_rows = &format!("WITH given (keep_for, {REQUEST_COLUMNS}) AS (VALUES");
        let after_rows = &format!(
            "), state AS (SELECT * FROM gavel.admission($8, $1, $6, $2, $9, $10, $11, $12)),
             admitted AS (
                 SELECT FROM state WHERE known_tokens IS NULL AND waiting + $6 <= $9
                     AND coalesce(of_caller + $6 <= $10, true)
                     AND coalesce(of_tenant + $6 <= $11, true) AND coalesce(cpu_micros < $12, true)),
             stored AS (
                 INSERT INTO {submissions} (tenant, created_at, expires_at, {REQUEST_COLUMNS})
                 SELECT $8, gavel.now(), gavel.now() + keep_for, {REQUEST_COLUMNS}
                 FROM admitted, given
                 ON CONFLICT (token) DO NOTHING RETURNING id, token, language, outline::json),
             queued AS (
                 INSERT INTO {jobs} (id, token, language, tenant, caller, problem_version, needs)
                 SELECT id, token, language, $8, $1,
                     outline ->> 'problem_version', outline ->> 'needs'
                 FROM stored RETURNING {TICKET_COLUMNS}),
             remembered AS (
                 INSERT INTO gavel.idempotency_keys (caller, key, fingerprint, tokens, expires_at)
                 SELECT $1, $2, $3, $4, gavel.now() + $5 FROM admitted WHERE $2 IS NOT NULL
                 ON CONFLICT (caller, key) DO UPDATE SET
                     fingerprint = $3, tokens = $4, expires_at = excluded.expires_at)
             SELECT id IS NOT NULL, *,
                 CASE WHEN $7 THEN set_config('synchronous_commit', 'off', true) END
             FROM state LEFT JOIN queued ON true ORDER BY id"
        );
        let query = (self.bind_key(tables.query(before_rows)))
            .bind(int(self.submissions.len()))
            .bind(durability == Durability::Lazy);
        let query =
            self.bind_caps(query).values(&self.submissions, NewSubmission::bind).append(after_rows);
        // The statement says by itself whether its commit waits for the disk.
        let rows = tables.read(query).await?;
        if let Some(refusal) = self.refusal(rows.one()?)? {
            return Ok(refusal);
        }
        // No ticket comes back when this repeats a statement whose reply was lost.
        let (has_tickets,) = rows.one()?;
        Ok(Admission::Accepted(if has_tickets { rows.map(rows::ticket)? } else { Vec::new() }))
    }
}
