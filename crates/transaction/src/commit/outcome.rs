//! Finds out whether an attempt has been committed, when the catalog's answer leaves a doubt.

use icesonde_client::ecs::objects;
use icesonde_client::write_request::WriteStatus;
use icesonde_core::{Cause, Problem, Result, file_name};
use icesonde_reader::format_problem;
use icesonde_spec::metadata::TableMetadata;

use super::attempt::{CommitAttempt, CommitEvidence};
use crate::catalog::operations::{CatalogOperations, PointerDetail};
use crate::errors::no_such_table;
use crate::metadata_update::are_applied;
use crate::uncommitted_files::UncommittedFiles;
use crate::write_env::WriteEnv;

/// How many metadata logs are followed back, in a table that keeps short ones.
const MAX_METADATA_LOGS: usize = 50;

/// What the catalog shows of an attempt.
pub(crate) enum CommitVisibility {
    /// The attempt's evidence is there.
    Committed,
    /// The evidence is not there, but a request that is still under way could put it there.
    NotYet,
    /// Another commit has taken the attempt's place, so it can never be committed.
    Superseded,
}

/// How an attempt has ended, unless the catalog refused it.
pub(crate) enum CommitOutcome {
    /// It took effect. `lost_reply` is the fault that hid this at first, if there was one.
    Committed { lost_reply: Option<Problem> },
    /// Another writer committed first.
    LostRace(Problem),
    /// It may have taken effect, or may yet. The evidence can be looked for again later.
    Unknown {
        problem: Problem,
        evidence: CommitEvidence,
    },
}

/// Decides how an attempt has ended, from the catalog's answer and from what the catalog now shows.
///
/// Even a refusal is checked: a browser sends a request again by itself when a kept connection
/// closes, and the second then loses to the first. After an error, `written` is empty if it is
/// certain that nothing was committed.
pub(crate) async fn determine_outcome(
    env: &WriteEnv,
    catalog: &dyn CatalogOperations,
    attempt: Result<CommitAttempt>,
    written: &UncommittedFiles,
) -> Result<CommitOutcome> {
    use CommitVisibility::{Committed, Superseded};
    use WriteStatus::{Absent, Conflict, Done, Unknown};

    let CommitAttempt { status, evidence } = match attempt {
        Ok(attempt) => attempt,
        Err(not_sent) => {
            env.discard(written).await;
            return Err(not_sent);
        }
    };
    if matches!(status, Ok(Done)) {
        return Ok(CommitOutcome::Committed { lost_reply: None });
    }

    let visibility = check_commit_status(env, catalog, &evidence).await;
    let may_have_lost_to_itself = matches!(status, Ok(Absent(_) | Conflict(_)));
    // A table of the right name may be another writer's.
    let is_only_a_name = matches!(evidence, CommitEvidence::TableCreated(_));
    let evidence_outweighs_refusal =
        evidence.is_unique_to_attempt() || (may_have_lost_to_itself && !is_only_a_name);

    match (status, visibility) {
        (Ok(Done), _) => Ok(CommitOutcome::Committed { lost_reply: None }),

        // The reply was lost.
        (Ok(Unknown(problem)), Ok(Committed)) => Ok(CommitOutcome::Committed {
            lost_reply: Some(problem),
        }),
        (Ok(Unknown(problem)), Ok(Superseded)) => Ok(CommitOutcome::LostRace(problem)),
        (Ok(Unknown(problem)), _) => Ok(CommitOutcome::Unknown { problem, evidence }),

        // The request was refused, and the check failed. The attempt's files are kept.
        (Ok(Conflict(_)), Err(problem)) => Ok(CommitOutcome::Unknown { problem, evidence }),
        (Ok(Absent(problem)) | Err(problem), Err(_)) => Err(problem),

        // The request was refused, and the check worked.
        (_, Ok(Committed)) if evidence_outweighs_refusal => {
            Ok(CommitOutcome::Committed { lost_reply: None })
        }
        (Ok(Conflict(problem)), Ok(_)) => {
            env.discard(written).await;
            Ok(CommitOutcome::LostRace(problem))
        }
        (Ok(Absent(problem)) | Err(problem), Ok(_)) => {
            env.discard(written).await;
            Err(problem)
        }
    }
}

/// Looks in the catalog for an attempt's evidence. An error means that the status is not known.
pub(crate) async fn check_commit_status(
    env: &WriteEnv,
    catalog: &dyn CatalogOperations,
    evidence: &CommitEvidence,
) -> Result<CommitVisibility> {
    let is_committed = match evidence {
        CommitEvidence::MetadataFile {
            table,
            base_file,
            new_file,
        } => return find_metadata_file(env, catalog, table, base_file.as_deref(), new_file).await,
        CommitEvidence::Updates {
            table,
            updates,
            creates_table,
        } => match current_metadata(catalog, table).await? {
            Some(metadata) => are_applied(updates, &metadata),
            None if *creates_table => false,
            None => return Err(no_such_table(table)),
        },
        CommitEvidence::TableCreated(table) => catalog.has_table(table).await?,
        CommitEvidence::TableDropped(table) => !catalog.has_table(table).await?,
        CommitEvidence::TableRenamed { from, to } => {
            let has_old_name = catalog.has_table(from).await?;
            let has_new_name = catalog.has_table(to).await?;
            !has_old_name && has_new_name
        }
        CommitEvidence::NamespaceCreated(name) => catalog.has_namespace(name).await?,
        CommitEvidence::NamespaceDropped(name) => !catalog.has_namespace(name).await?,
    };

    if is_committed {
        Ok(CommitVisibility::Committed)
    } else {
        Ok(CommitVisibility::NotYet)
    }
}

/// The metadata that a REST catalog serves for a table, or `None` if it has no such table.
async fn current_metadata(
    catalog: &dyn CatalogOperations,
    table: &[String],
) -> Result<Option<TableMetadata>> {
    let pointer = catalog.table_pointer(table, PointerDetail::WithMetadata);
    let Some(pointer) = pointer.await? else {
        return Ok(None);
    };
    let metadata = TableMetadata::read(&pointer.metadata.unwrap_or_default())
        .map_err(|error| format_problem(&pointer.location, error))?;
    Ok(Some(metadata))
}

/// Looks for `new_file` among the table's current and earlier metadata files.
async fn find_metadata_file(
    env: &WriteEnv,
    catalog: &dyn CatalogOperations,
    table: &[String],
    base_file: Option<&str>,
    new_file: &str,
) -> Result<CommitVisibility> {
    let pointer = catalog.table_pointer(table, PointerDetail::LocationOnly);
    let current_file = match pointer.await? {
        Some(pointer) => pointer.location,
        None if base_file.is_none() => return Ok(CommitVisibility::NotYet),
        None => return Err(no_such_table(table)),
    };
    if Some(current_file.as_str()) == base_file {
        return Ok(CommitVisibility::NotYet);
    }
    if is_same_file(&current_file, new_file) {
        return Ok(CommitVisibility::Committed);
    }

    let base_file = match base_file {
        Some(base_file) => base_file.to_owned(),
        None => {
            let mut written = read_metadata(env, new_file).await?;
            let current_uuid = read_metadata(env, &current_file).await?.table_uuid;
            if current_uuid != written.table_uuid {
                return Ok(CommitVisibility::Superseded);
            }
            match written.metadata_log.pop() {
                // Another writer may have registered the same table.
                Some(registered) => registered.metadata_file,
                // A new table's UUID is in no other file, however many commits have followed.
                None => return Ok(CommitVisibility::Committed),
            }
        }
    };
    find_in_metadata_log(env, current_file, &base_file, new_file).await
}

/// Follows metadata logs back from `location` until one has `new_file` or `base_file`.
async fn find_in_metadata_log(
    env: &WriteEnv,
    mut location: String,
    base_file: &str,
    new_file: &str,
) -> Result<CommitVisibility> {
    for _ in 0..MAX_METADATA_LOGS {
        if is_same_file(&location, base_file) {
            return Ok(CommitVisibility::Superseded);
        }

        let log = read_metadata(env, &location).await?.metadata_log;
        let is_logged = |file: &str| {
            log.iter()
                .any(|entry| is_same_file(&entry.metadata_file, file))
        };
        if is_logged(new_file) {
            return Ok(CommitVisibility::Committed);
        }
        if is_logged(base_file) {
            return Ok(CommitVisibility::Superseded);
        }

        let Some(oldest) = log.first() else {
            break;
        };
        location.clone_from(&oldest.metadata_file);
    }

    let detail = "the table's metadata log does not reach back to the version that was changed";
    Err(Problem::new(Cause::Conflict, detail)
        .with_remedy("Check in History whether the change was committed."))
}

/// Compares the names alone, as a name has a UUID and writers differ in how they spell the scheme.
fn is_same_file(left: &str, right: &str) -> bool {
    file_name(left) == file_name(right)
}

async fn read_metadata(env: &WriteEnv, location: &str) -> Result<TableMetadata> {
    let file = env.storage.read(&objects::with_scheme(location)).await?;
    TableMetadata::read(&file).map_err(|error| format_problem(location, error))
}
