//! A tree of namespaces and tables, over a REST catalog or the listing of a warehouse.

mod client;
mod entry;
mod search;
mod warehouse;
mod write_gate;

pub use self::client::CatalogClient;
pub use self::entry::{CatalogEntry, EntryKind, ViewDefinition, ViewSql};
pub use self::search::CatalogSearch;
pub(crate) use self::warehouse::is_warehouse;
