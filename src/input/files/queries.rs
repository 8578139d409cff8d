//! The file of `kehai score --queries`: a table with the columns `user_id` and `at`.

use std::path::Path;

use super::header::Header;
use super::{FileError, FileOptions, Log, Problem};
use crate::domain::event::{RawEvent, Reason, Rejection};
use crate::domain::time::Millis;
use crate::input::field::Field;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    pub user_id: String,
    pub at: Millis,
}

/// Reads every query. One bad row fails the file, since answers are matched to rows by order.
pub fn read(path: &Path, options: &FileOptions) -> Result<Vec<Query>, FileError> {
    let check = |header: &Header| {
        let needed = [(Field::UserId, "user_id"), (Field::Timestamp, "at")];
        let missing = needed.into_iter().find(|(field, _)| !header.has(*field));
        header.check(missing.map(|(_, name)| name))
    };
    let mut log = Log::open_table(path, options, check)?;
    let (mut queries, mut first_bad) = (Vec::new(), None);
    let mut more = true;
    while more && first_bad.is_none() {
        more = log.advance(|line, row| match row.and_then(query) {
            Ok(query) => queries.push(query),
            Err(rejection) => first_bad = Some((line, rejection)),
        })?;
    }
    if let Some((line, rejection)) = first_bad {
        return Err(FileError::new(path, Some(line), Problem::BadRow(rejection)));
    }
    for warning in log.summary().warnings {
        tracing::warn!("{}: {warning}", path.display());
    }
    Ok(queries)
}

fn query(row: &RawEvent<'_>) -> Result<Query, Rejection> {
    match (&row.user_id, row.time) {
        (Some(user_id), Some(at)) => Ok(Query { user_id: user_id.to_string(), at }),
        _ => Err(Rejection::new(Reason::NoUser, "a query needs both user_id and at")),
    }
}
