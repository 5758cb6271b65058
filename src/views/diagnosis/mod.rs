//! Lays out the sections and blocks in which the engine gives a diagnosis.

mod blocks;
mod controls;
mod finding;
mod handoff;
mod ranking;
mod report;
mod sections;

pub use self::blocks::DiagnosisBlock;
pub use self::controls::Controls;
pub use self::finding::TopFindings;
pub use self::handoff::{CatalogNameInput, StatementNamesBar};
pub use self::ranking::RankingCard;
pub use self::sections::{DiagnosisSections, DiagnosisView};
