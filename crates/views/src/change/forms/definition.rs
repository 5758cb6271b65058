//! Defines what a form is made of.

use icesonde_core::Result;
use icesonde_transaction::action::Action;
use icesonde_transaction::base::BaseVersion;

use super::values::FormValues;

/// An action's form. Its id and the names of its fields are public, in URLs and scripts.
pub(super) struct FormDefinition {
    pub id: &'static str,
    /// The heading under which the page lists it.
    pub group: &'static str,
    pub title: &'static str,
    /// A sentence or two on what the action does.
    pub hint: &'static str,
    pub fields: &'static [FormField],
    pub applies_to: AppliesTo,
    /// Turns the form's values into its action.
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

/// One field of a form. Scripts know it by its name, and users by its label.
pub(super) struct FormField {
    pub name: &'static str,
    pub label: &'static str,
    pub input: FieldInput,
}

/// Makes a field, so that a form's list of them stays short.
pub(super) const fn field(name: &'static str, label: &'static str, input: FieldInput) -> FormField {
    FormField { name, label, input }
}

/// How a field is filled in.
pub(super) enum FieldInput {
    /// One line is typed. The text is an example, or the default.
    Text(&'static str),
    /// Several lines are typed. The text is an example.
    Lines(&'static str),
    /// A location is typed, or a file is picked or dropped.
    File,
    Date,
    /// One of these pairs of a value and its label is chosen. The first is the default.
    Fixed(&'static [(&'static str, &'static str)]),
    /// One of such pairs is chosen, which the function lists for the table.
    Choice(fn(&BaseVersion) -> Vec<(String, String)>),
    /// One line is typed. The function gives the table's own value as the example.
    TextWithExample(fn(&BaseVersion) -> String),
    /// A table's name is typed. It is asked for only where no table is open.
    Table,
    /// The form does not show it, but a draft may still set it.
    Hidden,
}
