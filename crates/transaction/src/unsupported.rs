//! Finds out, before anything is written, that the catalog or the store would not take a change.

use icesonde_client::read_only_store_refusal;
use icesonde_core::Problem;
use icesonde_core::catalog::{CatalogKind, ChangeTarget, RestEndpoint};

use crate::action::{Action, Plan};
use crate::base::BaseVersion;
use crate::catalog::operations::CatalogUpdate;
use crate::planned::CommitWork;

/// Says why the catalog or the store would not take a planned change, if that is known.
pub(crate) fn refusal(
    target: &ChangeTarget,
    action: &Action,
    plan: &Plan,
    base: Option<&BaseVersion>,
) -> Option<Problem> {
    let missing = needed_endpoints(&plan.work)
        .into_iter()
        .find(|endpoint| target.catalog_kind.lacks(*endpoint));
    if let Some(endpoint) = missing {
        let detail = format!(
            "the catalog's list of supported endpoints says that it cannot {}",
            endpoint.purpose()
        );
        return Some(Problem::refused(
            detail,
            "Make this change in the catalog's own tools.",
        ));
    }

    let changes_history = matches!(
        action,
        Action::RollBack(_)
            | Action::RollBackToWhole(_)
            | Action::FastForward(_)
            | Action::CreateRef(_)
            | Action::DropRef(_)
            | Action::ExpireSnapshots(_)
    );
    if changes_history && target.identity.is_in_nessie {
        return Some(Problem::refused(
            "Nessie keeps history, branches and tags for the whole catalog, and not in a table",
            "Use Nessie's own commands, and its garbage collector.",
        ));
    }

    // A REST catalog writes the metadata file itself.
    let writes_to_store = match plan.work {
        CommitWork::RemoveFiles(_) | CommitWork::Repair(_) | CommitWork::RunTask(_) => true,
        CommitWork::UpdateMetadata(_) => matches!(target.catalog_kind, CatalogKind::Ecs { .. }),
        CommitWork::Nothing | CommitWork::UpdateCatalog(_) => false,
    };
    if writes_to_store || plan.files_to_delete.is_some() {
        return read_only_store_refusal(&base?.metadata().location);
    }
    None
}

fn needed_endpoints(work: &CommitWork) -> Vec<RestEndpoint> {
    match work {
        CommitWork::Nothing => Vec::new(),
        CommitWork::RunTask(task) if task.new_table.is_some() => {
            vec![RestEndpoint::CreateTable, RestEndpoint::UpdateTable]
        }
        CommitWork::UpdateMetadata(_)
        | CommitWork::RemoveFiles(_)
        | CommitWork::Repair(_)
        | CommitWork::RunTask(_) => {
            vec![RestEndpoint::UpdateTable]
        }
        CommitWork::UpdateCatalog(updates) => updates.iter().map(endpoint_for).collect(),
    }
}

fn endpoint_for(update: &CatalogUpdate) -> RestEndpoint {
    match update {
        CatalogUpdate::CreateNamespace { .. } => RestEndpoint::CreateNamespace,
        CatalogUpdate::DropNamespace(_) => RestEndpoint::DropNamespace,
        CatalogUpdate::CreateTable { .. } => RestEndpoint::CreateTable,
        CatalogUpdate::RegisterTable { .. } => RestEndpoint::RegisterTable,
        CatalogUpdate::RenameTable { .. } => RestEndpoint::RenameTable,
        CatalogUpdate::DropTable { .. } => RestEndpoint::DropTable,
    }
}
