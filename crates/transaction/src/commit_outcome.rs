//! Whether a request that may change the catalog has done so.

use icesonde_client::ecs::objects;
use icesonde_client::write_request::WriteStatus;
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::metadata::TableMetadata;

use crate::attempt::{CommitAttempt, CommitEvidence};
use crate::base::{no_table, unreadable};
use crate::catalog::CatalogOperations;
use crate::metadata_update::have_landed;
use crate::write_env::{UncommittedFiles, WriteEnv};

/// How many metadata logs are followed back, in a table that keeps short ones.
const MAX_LOGS: usize = 50;

#[derive(PartialEq)]
pub enum CommitVisibility {
    Landed,
    NotYet,
    /// Another commit has taken its place.
    Never,
}

pub enum CommitOutcome {
    /// With the fault that hid this at first, if there was one.
    Landed(Option<Problem>),
    Lost(Problem),
    Unknown(Problem, CommitEvidence),
}

/// Even a refusal is checked: a browser sends a request again by itself when a kept connection closes, and the second
/// then loses to the first. After an error, `written` is empty if it is certain that nothing has landed.
pub(crate) async fn settle(
    lake: &WriteEnv,
    catalog: &dyn CatalogOperations,
    attempt: Result<CommitAttempt>,
    written: &UncommittedFiles,
) -> Result<CommitOutcome> {
    let CommitAttempt { answer, trace } = match attempt {
        Ok(CommitAttempt {
            answer: Ok(WriteStatus::Done),
            ..
        }) => return Ok(CommitOutcome::Landed(None)),
        Ok(attempt) => attempt,
        Err(unsent) => {
            lake.discard(written).await;
            return Err(unsent);
        }
    };
    let sight = look(lake, catalog, &trace).await;
    match (answer, sight) {
        (Ok(WriteStatus::Done), _) => Ok(CommitOutcome::Landed(None)),
        (Ok(WriteStatus::Unknown(problem)), Ok(CommitVisibility::Landed)) => {
            Ok(CommitOutcome::Landed(Some(problem)))
        }
        (Ok(WriteStatus::Unknown(problem)), Ok(CommitVisibility::Never)) => {
            Ok(CommitOutcome::Lost(problem))
        }
        (Ok(WriteStatus::Unknown(problem)), _) | (Ok(WriteStatus::Conflict(_)), Err(problem)) => {
            Ok(CommitOutcome::Unknown(problem, trace))
        }
        (Ok(WriteStatus::Absent(problem)) | Err(problem), Err(_)) => Err(problem),
        (answer, Ok(CommitVisibility::Landed))
            if trace.is_proof()
                || matches!(
                    answer,
                    Ok(WriteStatus::Absent(_) | WriteStatus::Conflict(_))
                ) && !trace.creates() =>
        {
            Ok(CommitOutcome::Landed(None))
        }
        (Ok(WriteStatus::Conflict(problem)), Ok(_)) => {
            lake.discard(written).await;
            Ok(CommitOutcome::Lost(problem))
        }
        (Ok(WriteStatus::Absent(problem)) | Err(problem), Ok(_)) => {
            lake.discard(written).await;
            Err(problem)
        }
    }
}

pub(crate) async fn look(
    lake: &WriteEnv,
    catalog: &dyn CatalogOperations,
    trace: &CommitEvidence,
) -> Result<CommitVisibility> {
    let mut has_landed = true;
    match trace {
        CommitEvidence::File { table, base, own } => {
            return look_for_file(lake, catalog, table, base.as_deref(), own).await;
        }
        CommitEvidence::Effects {
            table,
            updates,
            is_new,
        } => {
            let Some(head) = catalog.head(table, true).await? else {
                return if *is_new {
                    Ok(CommitVisibility::NotYet)
                } else {
                    Err(no_table(table))
                };
            };
            let metadata = TableMetadata::read(&head.metadata.unwrap_or_default());
            has_landed = have_landed(
                updates,
                &metadata.map_err(|error| unreadable(&head.location, error))?,
            );
        }
        CommitEvidence::Tables(all) => {
            for (table, exists) in all {
                has_landed &= catalog.head(table, false).await?.is_some() == *exists;
            }
        }
        CommitEvidence::Namespace(name, exists) => {
            has_landed = catalog.namespace(name).await?.is_some() == *exists
        }
    }
    Ok(if has_landed {
        CommitVisibility::Landed
    } else {
        CommitVisibility::NotYet
    })
}

async fn look_for_file(
    lake: &WriteEnv,
    catalog: &dyn CatalogOperations,
    table: &[String],
    base: Option<&str>,
    own: &str,
) -> Result<CommitVisibility> {
    let mut location = match (catalog.head(table, false).await?, base) {
        (Some(head), _) if Some(&*head.location) == base => return Ok(CommitVisibility::NotYet),
        (Some(head), _) => head.location,
        (None, None) => return Ok(CommitVisibility::NotYet),
        (None, Some(_)) => return Err(no_table(table)),
    };
    // A file's name has a UUID, and writers differ in how they spell the scheme.
    let is = |a: &str, b: &str| icesonde_core::file_name(a) == icesonde_core::file_name(b);
    let read = async |location: &str| {
        let file = lake.storage.read(&objects::with_scheme(location)).await?;
        TableMetadata::read(&file).map_err(|error| unreadable(location, error))
    };
    if is(&location, own) {
        return Ok(CommitVisibility::Landed);
    }
    let base = match base {
        Some(base) => base.to_owned(),
        None => {
            let mut written = read(own).await?;
            let is_same_table = read(&location).await?.table_uuid == written.table_uuid;
            match written.metadata_log.pop() {
                _ if !is_same_table => return Ok(CommitVisibility::Never),
                // Another writer may have registered the same table.
                Some(registered) => registered.metadata_file,
                // A new table's UUID is in no other file, however many commits have followed.
                None => return Ok(CommitVisibility::Landed),
            }
        }
    };
    for _ in 0..MAX_LOGS {
        if is(&location, &base) {
            return Ok(CommitVisibility::Never);
        }
        let log = read(&location).await?.metadata_log;
        let holds = |wanted: &str| log.iter().any(|entry| is(&entry.metadata_file, wanted));
        match log.first() {
            _ if holds(own) => return Ok(CommitVisibility::Landed),
            _ if holds(&base) => return Ok(CommitVisibility::Never),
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
