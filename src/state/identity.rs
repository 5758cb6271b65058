//! What statements for other engines call the open table.

use icesonde_client::{MetadataChoice, parse_table_name};
use icesonde_core::catalog::{FolderSharing, TableIdentity};
use icesonde_ui_model::names::DEFAULT_CATALOG;
use icesonde_ui_model::route::StatementTarget;

use crate::session::Session;

/// Names a session's table, by the names that the user typed where there are any.
///
/// A typed name that does not parse is passed over here, and refused where it is typed.
pub fn table_identity(
    session: &Session,
    statement_target: &StatementTarget,
    now_ms: i64,
) -> TableIdentity {
    let source = &session.source;
    let typed_name = statement_target
        .table
        .as_deref()
        .and_then(|text| parse_table_name(text).ok())
        .filter(|name| !name.is_empty());
    TableIdentity {
        catalog: statement_target
            .catalog
            .clone()
            .unwrap_or_else(|| DEFAULT_CATALOG.to_owned()),
        name: typed_name.unwrap_or_else(|| source.known.name.clone()),
        is_guessed: session
            .metadata()
            .is_some_and(|metadata| matches!(metadata.choice, MetadataChoice::Guessed { .. })),
        is_in_nessie: source
            .catalog
            .as_ref()
            .is_some_and(|catalog| catalog.is_nessie()),
        sharing: FolderSharing::None,
        now_ms,
    }
}
