//! What a form is made of.

use icesonde_core::Result;
use icesonde_transaction::action::Action;
use icesonde_transaction::base::BaseVersion;

use super::values::FormValues;

/// An action's form. Its id and the names of its fields are public, in URLs and scripts.
pub(super) struct FormDefinition {
    pub id: &'static str,
    pub group: &'static str,
    pub title: &'static str,
    pub hint: &'static str,
    pub fields: &'static [FormField],
    pub applies_to: AppliesTo,
    pub parse: fn(FormValues) -> Result<Action>,
}

/// Where a form is offered.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum AppliesTo {
    Table,
    Catalog,
    /// It is about the open table's name or, in a catalog, about one that is typed.
    Either,
}

pub(super) struct FormField {
    pub name: &'static str,
    pub label: &'static str,
    pub input: FieldInput,
}

pub(super) const fn field(name: &'static str, label: &'static str, input: FieldInput) -> FormField {
    FormField { name, label, input }
}

/// How a field is filled in.
pub(super) enum FieldInput {
    /// With an example, or the default.
    Text(&'static str),
    Lines(&'static str),
    File,
    Date,
    /// The first is the default.
    Fixed(&'static [(&'static str, &'static str)]),
    Choice(fn(&BaseVersion) -> Vec<(String, String)>),
    /// Text, with the table's own value as the example.
    TextWithExample(fn(&BaseVersion) -> String),
    /// Asked for only where no table is open.
    Table,
    /// Only a statement fills it in.
    Hidden,
}
