//! The form that opens a table or a catalog, and the connections that have been saved from it.

mod card;
mod check;
mod fields;
mod outcome;
mod paste;
mod save;
mod saved;
mod settings;

pub use self::card::ConnectCard;
pub use self::outcome::{OpenOutcome, OpenOutcomeNotice};
pub use self::saved::ConnectionsCard;
pub use self::settings::SecretInput;
