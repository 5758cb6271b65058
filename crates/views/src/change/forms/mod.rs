//! Each action's form, and the typed action that its values stand for.

pub(crate) mod catalog_actions;
pub(crate) mod choices;
pub(crate) mod controls;
pub(crate) mod data_actions;
pub(crate) mod definition;
pub(crate) mod list;
pub(crate) mod metadata_actions;
pub(crate) mod parse;
pub(crate) mod properties;
pub(crate) mod values;
