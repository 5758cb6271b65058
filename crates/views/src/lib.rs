//! All that the page is told, in its own words: figures, grids, findings, forms, previews and statements.
//!
//! Start at [`EngineSession`], [`ScannerSession`] or [`ChangeSession`], each of which answers one worker's requests.
//! They ask `table`, `scan`, `maintenance` and `transaction`, and only word what those work out. It knows no browser.

mod cells;
mod change;
mod commits;
mod definition;
mod diagnosis;
mod evolution;
mod facts;
mod files;
mod findings;
mod footer;
mod graph;
mod heat_map;
mod lending;
mod load_warnings;
mod notes;
mod options;
mod order;
mod pinning;
mod reach;
mod recent;
mod reply;
mod results;
mod scanner;
mod session;
mod sheet;
mod sizes;
mod skew;
mod statements;
mod timeline;
mod tree;

pub use change::session::ChangeSession;
pub use diagnosis::finding_ids;
pub use lending::EngineClient;
pub use scanner::ScannerSession;
pub use session::EngineSession;
