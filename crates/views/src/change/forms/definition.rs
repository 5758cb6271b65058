//! What a form is made of.

use icesonde_core::Result;
use icesonde_transaction::action::Action;
use icesonde_transaction::base::Base;

use super::values::Values;

/// An action's form. Its id and the names of its fields are public, in URLs and scripts.
pub(super) struct FormDefinition {
    pub id: &'static str,
    pub group: &'static str,
    pub title: &'static str,
    pub hint: &'static str,
    pub fields: &'static [Field],
    pub applies_to: AppliesTo,
    pub parse: fn(Values) -> Result<Action>,
}

/// Where a form is offered.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum AppliesTo {
    Table,
    Catalog,
    /// It is about the open table's name or, in a catalog, about one that is typed.
    Either,
}

pub(super) struct Field {
    pub name: &'static str,
    pub label: &'static str,
    pub entry: Entry,
}

pub(super) const fn field(name: &'static str, label: &'static str, entry: Entry) -> Field {
    Field { name, label, entry }
}

/// How a field is filled in.
pub(super) enum Entry {
    /// With an example, or the default.
    Text(&'static str),
    Lines(&'static str),
    File,
    Date,
    /// The first is the default.
    Fixed(&'static [(&'static str, &'static str)]),
    Choice(fn(&Base) -> Vec<(String, String)>),
    /// Text, with the table's own value as the example.
    Own(fn(&Base) -> String),
    /// Asked for only where no table is open.
    Table,
    /// Only a statement fills it in.
    Unasked,
}
