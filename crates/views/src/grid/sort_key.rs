//! Defines what a cell sorts by.

use std::borrow::Cow;

use icesonde_protocol::cell::Cell;

use crate::cells::plain_text;

/// What a cell sorts by. Numbers come before texts, and a grid puts missing values last.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CellSortKey<'a> {
    Missing,
    Number(i128),
    Text(Cow<'a, str>),
}

/// Derives the key of a cell whose column has no key function. A linked id sorts as a number.
pub(super) fn sort_key(cell: Cell) -> CellSortKey<'static> {
    match cell {
        Cell::Missing | Cell::Null => CellSortKey::Missing,
        Cell::Expired(id) => CellSortKey::Number(id),
        Cell::Number(value) | Cell::Time(value) | Cell::BytesChange(value) => {
            CellSortKey::Number(value.into())
        }
        Cell::Count(value) | Cell::Bytes(value) => CellSortKey::Number(value.into()),
        Cell::Share(value) | Cell::Ratio(value) => CellSortKey::Number((value * 1e15) as i128),
        Cell::Link(text, _) => text
            .parse()
            .map_or(CellSortKey::Text(text.into()), CellSortKey::Number),
        Cell::Partial(cell, _) => sort_key(*cell),
        other => CellSortKey::Text(plain_text(other).into()),
    }
}
