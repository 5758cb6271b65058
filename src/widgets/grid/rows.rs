//! Draws a grid's column headers, and the rows that are in sight.

use std::ops::Range;
use std::sync::Arc;

use icesonde_protocol::cell::Cell;
use icesonde_protocol::grid::{GridColumn, GridPage, GridSort};
use leptos::prelude::*;

use crate::widgets::{GlossaryLabel, cell};

/// ARIA counts rows from 1, and the header is the first.
const FIRST_ARIA_ROW: u32 = 2;

/// A column's title, which sorts by the column if it can be sorted.
///
/// A click sorts numbers largest first and text from A. A second reverses that, and a third
/// restores the natural order.
#[component]
pub fn ColumnHeader(
    column: GridColumn,
    index: u16,
    sort: RwSignal<Option<GridSort>>,
    /// Whether the title is the page's own, and so may be looked up in the glossary.
    explains_terms: bool,
) -> impl IntoView {
    let is_numeric = column.is_numeric;
    let is_descending = move || {
        sort.get()
            .filter(|sort| sort.column == index)
            .map(|sort| sort.descending)
    };
    let cycle_sort = move |_| {
        let next = match is_descending() {
            None => Some(is_numeric),
            Some(descending) if descending == is_numeric => Some(!descending),
            Some(_) => None,
        };
        sort.set(next.map(|descending| GridSort {
            column: index,
            descending,
        }));
    };
    let aria_sort = move || match is_descending()? {
        true => Some("descending"),
        false => Some("ascending"),
    };

    let mut title = if explains_terms {
        view! { <GlossaryLabel text=column.title /> }.into_any()
    } else {
        column.title.into_any()
    };
    if column.is_sortable {
        title = view! { <button on:click=cycle_sort>{title}</button> }.into_any();
    }
    view! { <div role="columnheader" class:numeric=is_numeric aria-sort=aria_sort>{title}</div> }
}

/// The rows of one page, cut to the columns that are in sight.
#[component]
pub fn PageRows(
    page: Arc<GridPage>,
    visible_columns: Range<usize>,
    /// A graph's lines join neighbouring rows, so they are drawn only in the natural order.
    is_natural_order: bool,
    /// If set, each row has a button that calls this with the row's index.
    on_trace: Option<Callback<u32>>,
) -> impl IntoView {
    let rows = page.rows.iter().zip(page.offset..).map(|(values, index)| {
        // The button goes in the first cell that is in sight.
        let mut trace_button = on_trace.map(|on_trace| {
            view! {
                <button
                    class="trace"
                    aria-label="Trace this row"
                    on:click=move |_| on_trace.run(index)
                ></button>
            }
        });
        let visible = values
            .iter()
            .zip(&page.columns)
            .take(visible_columns.end)
            .skip(visible_columns.start);
        let cells = visible.map(|(value, column)| {
            let is_drawn = is_natural_order || !matches!(value, Cell::Graph(_));
            view! {
                <div role="cell" class:numeric=column.is_numeric>
                    {is_drawn.then(|| cell(value.clone()))}
                    {trace_button.take()}
                </div>
            }
        });
        view! {
            <div class="grid-row" role="row" aria-rowindex=index + FIRST_ARIA_ROW>
                {cells.collect_view()}
            </div>
        }
    });
    rows.collect_view()
}
