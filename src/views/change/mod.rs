//! Changing a table or a catalog: turning writing on, the actions' forms, and each change's stages.

mod cards;
mod dialog;
mod forms;

pub use self::cards::{CatalogChangeCard, ChangeView, set_warehouse};
pub use self::dialog::ChangeDialog;
