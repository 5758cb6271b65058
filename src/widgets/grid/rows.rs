//! Draws a grid's column headers, and the rows that are in sight.

use std::sync::Arc;

use icesonde_protocol::cell::Cell;
use icesonde_protocol::grid::{GridColumn, GridPage, GridSort};
use leptos::prelude::*;
use web_sys::{Element, KeyboardEvent, PointerEvent};

use super::columns::ColumnSettings;
use super::selection::FIRST_ARIA_ROW;
use crate::widgets::{GlossaryLabel, cell};

/// How many pixels a key makes a column wider or narrower.
const RESIZE_STEP: f64 = 24.0;

/// A column's title, which sorts by the column if it can be sorted.
///
/// A click sorts numbers largest first and text from A. A second reverses that, and a third
/// restores the natural order. Dragging its right edge, or Shift with an arrow key, resizes it.
#[component]
pub fn ColumnHeader(
    column: GridColumn,
    index: u16,
    settings: ColumnSettings,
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
        let type_name = (!column.type_name.is_empty()).then_some(column.type_name);
        view! { <span data-type=type_name.clone() title=type_name>{column.title}</span> }.into_any()
    };
    if column.is_sortable {
        title = view! { <button on:click=cycle_sort>{title}</button> }.into_any();
    }

    let left_edge = |header: Option<Element>| {
        header.map_or(0.0, |header| header.get_bounding_client_rect().left())
    };
    let drag_origin = StoredValue::new(0.0);
    let start_drag = move |event: PointerEvent| {
        let handle = event_target::<Element>(&event);
        drag_origin.set_value(left_edge(handle.parent_element()));
        handle
            .set_pointer_capture(event.pointer_id())
            .unwrap_or_default();
    };
    let drag = move |event: PointerEvent| {
        if event_target::<Element>(&event).has_pointer_capture(event.pointer_id()) {
            settings.resize(
                index,
                Some(f64::from(event.client_x()) - drag_origin.get_value()),
            );
        }
    };
    let resize_by_key = move |event: KeyboardEvent| {
        let step = match event.key().as_str() {
            "ArrowLeft" if event.shift_key() => -RESIZE_STEP,
            "ArrowRight" if event.shift_key() => RESIZE_STEP,
            _ => return,
        };
        if let Some(header) = event_target::<Element>(&event).parent_element() {
            settings.resize(index, Some(f64::from(header.client_width()) + step));
            event.prevent_default();
        }
    };
    view! {
        <div role="columnheader" class:numeric=is_numeric aria-sort=aria_sort on:keydown=resize_by_key>
            {title}
            <i
                class="resizer"
                on:pointerdown=start_drag
                on:pointermove=drag
                on:dblclick=move |_| settings.resize(index, None)
            ></i>
        </div>
    }
}

/// The rows of one page, cut to the columns that are in sight.
#[component]
pub fn PageRows(
    page: Arc<GridPage>,
    /// The columns in sight, each after its position among those that are not hidden.
    columns: Vec<(usize, u16)>,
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
        let cells = columns.iter().filter_map(|&(position, column)| {
            let value = values.get(usize::from(column))?;
            let is_numeric = page.columns.get(usize::from(column))?.is_numeric;
            let is_drawn = is_natural_order || !matches!(value, Cell::Graph(_));
            Some(view! {
                <div role="cell" class:numeric=is_numeric aria-colindex=position + 1>
                    {is_drawn.then(|| cell(value.clone()))}
                    {trace_button.take()}
                </div>
            })
        });
        view! {
            <div class="grid-row" role="row" aria-rowindex=index + FIRST_ARIA_ROW>
                {cells.collect_view()}
            </div>
        }
    });
    rows.collect_view()
}
