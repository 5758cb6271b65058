//! What is known to be broken in a snapshot. Expiry and rewrites wait until that is mended.

use icesonde_core::{Cause, Problem};
use icesonde_table::parallel_reads::is_damage;

use crate::context::SnapshotContext;

/// The first fault that only a restored file or a rollback mends, among all that has been read of the snapshot.
pub(crate) fn first_damage(context: &SnapshotContext) -> Option<Problem> {
    let broken = |what: &str, file: &str| {
        Problem::new(Cause::Refused, format!("the snapshot {what}")).in_file(file)
    };
    let list = context
        .scope
        .snapshot
        .and_then(|id| context.table.list_problem(id));
    let manifests = context
        .list
        .iter()
        .filter_map(|file| context.table.store.peek(&file.manifest_path)?.err());
    if let Some(problem) = list.into_iter().chain(manifests).find(is_damage) {
        return Some(broken(
            "has a manifest or a manifest list that cannot be read",
            &problem.file.unwrap_or_default(),
        ));
    }
    if let Some(file) = first_missing_file(context).or_else(|| first_damaged_file(context)) {
        return Some(broken("needs a file that is missing or damaged", file));
    }
    context
        .repeated()
        .first()
        .map(|place| broken("lists a file twice", context.live.path(*place)))
}

fn first_missing_file<'a>(context: &'a SnapshotContext) -> Option<&'a str> {
    let inventory = context
        .surveys
        .inventory
        .as_ref()?
        .as_ref()
        .ok()
        .filter(|inventory| !inventory.missing.is_empty())?;
    let snapshots = context.table.metadata.snapshots().iter();
    let holders = inventory
        .reachable
        .holders(snapshots.map(|one| Some(one.snapshot_id) == context.scope.snapshot));
    let needed = inventory
        .missing
        .iter()
        .filter(|object| holders[**object as usize].is_some());
    // Engines read a table whose statistics file is gone.
    needed
        .map(|object| inventory.reachable.object(*object))
        .find(|(_, one)| !one.is_statistics())
        .map(|(path, _)| path)
}

fn first_damaged_file<'a>(context: &'a SnapshotContext) -> Option<&'a str> {
    let damaged = context
        .surveys
        .footers
        .iter()
        .filter(|(_, footer)| footer.as_ref().is_err_and(is_damage));
    damaged
        .map(|(path, _)| path.as_str())
        .find(|path| context.live.find(path).is_some())
}
