//! What Gavel needs of a PostgreSQL database before it sets anything up there.

use super::error::Error;
use super::pool::Session;

const OLDEST_VERSION: i32 = 11;

pub(crate) async fn require_suitable_postgres(session: &mut Session<'_>) -> Result<(), Error> {
    let sql = "SELECT current_setting('server_version_num')::integer / 10000,
        current_setting('server_encoding')";
    let (version, encoding): (i32, String) = session.fetch(session.query(sql)).await?.one()?;
    if version < OLDEST_VERSION {
        return Err(Error::Failed(format!(
            "the server is PostgreSQL {version}, but Gavel needs {OLDEST_VERSION} or later"
        )));
    }
    // Any other encoding would refuse, one submission at a time, the characters that it lacks.
    if encoding != "UTF8" {
        return Err(Error::Failed(format!(
            "the database's encoding is {encoding}, but Gavel needs UTF8: make one with \
             `createdb --encoding=UTF8 --locale=C --template=template0`"
        )));
    }
    Ok(())
}
