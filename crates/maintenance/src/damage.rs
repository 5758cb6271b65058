//! What is broken in a snapshot, and how to mend it. Expiry waits until it is mended.
//!
//! An [`inspection::Inspection`] reads a snapshot afresh, and calls a file missing or corrupt only
//! on the evidence that `evidence` asks for. [`repair::Repair`] plans the next snapshot from it.
//! [`history`] finds the snapshot to roll back to, and [`rollback`] what that would lose.

mod duplicates;
pub mod evidence;
pub mod files;
pub mod history;
pub mod inspection;
mod metrics;
pub(crate) mod needed_deletes;
pub mod repair;
pub mod rollback;
pub mod row_count;

use icesonde_core::{Cause, Problem};
use icesonde_table::parallel_reads::is_damage;

use crate::context::SnapshotContext;

/// Returns the first fault that only a restored file, a repair or a rollback mends, among all that has been
/// read of the snapshot.
pub(crate) fn first_damage(context: &SnapshotContext) -> Option<Problem> {
    if let Some(problem) = first_damaged_manifest(context) {
        return Some(refusal(
            "has a manifest or a manifest list that cannot be read",
            &problem.file.unwrap_or_default(),
        ));
    }
    if let Some(path) = first_missing_file(context).or_else(|| first_damaged_file(context)) {
        return Some(refusal(
            "references a file that is missing or damaged",
            path,
        ));
    }
    let duplicate = context.duplicate_entries().first()?;
    Some(refusal("lists a file twice", context.live.path(*duplicate)))
}

fn refusal(fault: &str, path: &str) -> Problem {
    Problem::new(Cause::Refused, format!("the snapshot {fault}")).in_file(path)
}

/// Returns why the manifest list, or else a manifest, could not be read.
fn first_damaged_manifest(context: &SnapshotContext) -> Option<Problem> {
    let table = context.table;
    let list_problem = context.scope.snapshot.and_then(|id| table.list_problem(id));
    let manifest_problems = context
        .manifest_list
        .iter()
        .filter_map(|file| table.manifest_cache.peek(&file.manifest_path)?.err());
    list_problem
        .into_iter()
        .chain(manifest_problems)
        .find(is_damage)
}

/// Returns the path of a file that the snapshot needs and the listing lacks.
fn first_missing_file<'a>(context: &'a SnapshotContext) -> Option<&'a str> {
    let listing = context.collected.successful_listing()?;
    if listing.missing.is_empty() {
        return None;
    }

    let holders = context.needed_files(&listing.reachable);
    listing
        .missing
        .iter()
        .filter(|object| holders[**object as usize].is_some())
        // Engines read a table whose statistics file is gone.
        .find(|object| !listing.reachable.file(**object).is_statistics())
        .map(|object| listing.reachable.path(*object))
}

/// Returns the path of a live file that proved missing or damaged when its footer was read.
fn first_damaged_file<'a>(context: &'a SnapshotContext) -> Option<&'a str> {
    let footers = context.collected.footers.iter();
    footers
        .filter(|(_, footer)| footer.as_ref().is_err_and(is_damage))
        .map(|(path, _)| path.as_str())
        .find(|path| context.live.find(path).is_some())
}
