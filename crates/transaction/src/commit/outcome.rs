//! Whether a request that may change the catalog has done so.

use icesonde_client::ecs::objects;
use icesonde_client::write_request::WriteStatus;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::metadata::TableMetadata;

use super::attempt::{CommitAttempt, CommitEvidence};
use crate::catalog::operations::CatalogOperations;
use crate::errors::{file_format_error, no_such_table};
use crate::metadata_update::are_applied;
use crate::uncommitted_files::UncommittedFiles;
use crate::write_env::WriteEnv;

/// How many metadata logs are followed back, in a table that keeps short ones.
const MAX_LOGS: usize = 50;

#[derive(PartialEq)]
pub enum CommitVisibility {
    Committed,
    NotYet,
    /// Another commit has taken its place.
    Superseded,
}

pub enum CommitOutcome {
    /// With the fault that hid this at first, if there was one.
    Committed(Option<Problem>),
    LostRace(Problem),
    Unknown(Problem, CommitEvidence),
}

/// Even a refusal is checked: a browser sends a request again by itself when a kept connection closes, and the second
/// then loses to the first. After an error, `written` is empty if it is certain that nothing has landed.
pub(crate) async fn determine_outcome(
    env: &WriteEnv,
    catalog: &dyn CatalogOperations,
    attempt: Result<CommitAttempt>,
    written: &UncommittedFiles,
) -> Result<CommitOutcome> {
    let CommitAttempt { answer, evidence } = match attempt {
        Ok(CommitAttempt {
            answer: Ok(WriteStatus::Done),
            ..
        }) => return Ok(CommitOutcome::Committed(None)),
        Ok(attempt) => attempt,
        Err(unsent) => {
            env.discard(written).await;
            return Err(unsent);
        }
    };
    let sight = check_commit_status(env, catalog, &evidence).await;
    match (answer, sight) {
        (Ok(WriteStatus::Done), _) => Ok(CommitOutcome::Committed(None)),
        (Ok(WriteStatus::Unknown(problem)), Ok(CommitVisibility::Committed)) => {
            Ok(CommitOutcome::Committed(Some(problem)))
        }
        (Ok(WriteStatus::Unknown(problem)), Ok(CommitVisibility::Superseded)) => {
            Ok(CommitOutcome::LostRace(problem))
        }
        (Ok(WriteStatus::Unknown(problem)), _) | (Ok(WriteStatus::Conflict(_)), Err(problem)) => {
            Ok(CommitOutcome::Unknown(problem, evidence))
        }
        (Ok(WriteStatus::Absent(problem)) | Err(problem), Err(_)) => Err(problem),
        (answer, Ok(CommitVisibility::Committed))
            if evidence.is_unique_to_attempt()
                || matches!(
                    answer,
                    Ok(WriteStatus::Absent(_) | WriteStatus::Conflict(_))
                ) && !evidence.creates() =>
        {
            Ok(CommitOutcome::Committed(None))
        }
        (Ok(WriteStatus::Conflict(problem)), Ok(_)) => {
            env.discard(written).await;
            Ok(CommitOutcome::LostRace(problem))
        }
        (Ok(WriteStatus::Absent(problem)) | Err(problem), Ok(_)) => {
            env.discard(written).await;
            Err(problem)
        }
    }
}

pub(crate) async fn check_commit_status(
    env: &WriteEnv,
    catalog: &dyn CatalogOperations,
    evidence: &CommitEvidence,
) -> Result<CommitVisibility> {
    let mut has_landed = true;
    match evidence {
        CommitEvidence::File { table, base, own } => {
            return find_in_metadata_log(env, catalog, table, base.as_deref(), own).await;
        }
        CommitEvidence::Effects {
            table,
            updates,
            is_new,
        } => {
            let Some(head) = catalog.table_pointer(table, true).await? else {
                return if *is_new {
                    Ok(CommitVisibility::NotYet)
                } else {
                    Err(no_such_table(table))
                };
            };
            let metadata = TableMetadata::read(&head.metadata.unwrap_or_default());
            has_landed = are_applied(
                updates,
                &metadata.map_err(|error| file_format_error(&head.location, error))?,
            );
        }
        CommitEvidence::Tables(all) => {
            for (table, exists) in all {
                has_landed &= catalog.table_pointer(table, false).await?.is_some() == *exists;
            }
        }
        CommitEvidence::Namespace(name, exists) => {
            has_landed = catalog.namespace_properties(name).await?.is_some() == *exists
        }
    }
    Ok(if has_landed {
        CommitVisibility::Committed
    } else {
        CommitVisibility::NotYet
    })
}

async fn find_in_metadata_log(
    env: &WriteEnv,
    catalog: &dyn CatalogOperations,
    table: &[String],
    base: Option<&str>,
    own: &str,
) -> Result<CommitVisibility> {
    let mut location = match (catalog.table_pointer(table, false).await?, base) {
        (Some(head), _) if Some(&*head.location) == base => return Ok(CommitVisibility::NotYet),
        (Some(head), _) => head.location,
        (None, None) => return Ok(CommitVisibility::NotYet),
        (None, Some(_)) => return Err(no_such_table(table)),
    };
    // A file's name has a UUID, and writers differ in how they spell the scheme.
    let is = |a: &str, b: &str| icesonde_core::file_name(a) == icesonde_core::file_name(b);
    let read = async |location: &str| {
        let file = env.storage.read(&objects::with_scheme(location)).await?;
        TableMetadata::read(&file).map_err(|error| file_format_error(location, error))
    };
    if is(&location, own) {
        return Ok(CommitVisibility::Committed);
    }
    let base = match base {
        Some(base) => base.to_owned(),
        None => {
            let mut written = read(own).await?;
            let is_same_table = read(&location).await?.table_uuid == written.table_uuid;
            match written.metadata_log.pop() {
                _ if !is_same_table => return Ok(CommitVisibility::Superseded),
                // Another writer may have registered the same table.
                Some(registered) => registered.metadata_file,
                // A new table's UUID is in no other file, however many commits have followed.
                None => return Ok(CommitVisibility::Committed),
            }
        }
    };
    for _ in 0..MAX_LOGS {
        if is(&location, &base) {
            return Ok(CommitVisibility::Superseded);
        }
        let log = read(&location).await?.metadata_log;
        let holds = |wanted: &str| log.iter().any(|entry| is(&entry.metadata_file, wanted));
        match log.first() {
            _ if holds(own) => return Ok(CommitVisibility::Committed),
            _ if holds(&base) => return Ok(CommitVisibility::Superseded),
            Some(oldest) => location.clone_from(&oldest.metadata_file),
            None => break,
        }
    }
    Err(Problem::new(
        Cause::Conflict,
        "the table's metadata log does not reach back to the version that was changed",
    )
    .remedy("See in History whether the change is there."))
}
