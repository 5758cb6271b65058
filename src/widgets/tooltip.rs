//! The page's one tooltip.

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, Event};

/// The pixels between the tooltip and what it points at.
const GAP: f64 = 14.0;

/// A tooltip's text, and the point in the window that it is for.
#[derive(Clone, PartialEq)]
struct ShownTip {
    text: String,
    x: f64,
    y: f64,
}

/// Shows the `data-tip` of whatever is under the pointer or has the focus.
///
/// The tip's first line is its heading.
#[component]
pub fn Tooltip() -> impl IntoView {
    let tip = RwSignal::new(None::<ShownTip>);
    let show = move |new: Option<ShownTip>| {
        if tip.with_untracked(|old| *old != new) {
            tip.set(new);
        }
    };
    window_event_listener(leptos::ev::pointermove, move |event| {
        let element = element_with_tip(&event);
        let x = event.client_x().into();
        let y = event.client_y().into();
        // A chart's pane sets its tip in answer to this same event, so read it a frame later.
        request_animation_frame(move || {
            let text = element.and_then(|element| element.get_attribute("data-tip"));
            show(text.map(|text| ShownTip { text, x, y }));
        });
    });
    window_event_listener(leptos::ev::focusin, move |event| show(focused_tip(&event)));
    window_event_listener(leptos::ev::hashchange, move |_| show(None));
    window_event_listener(leptos::ev::wheel, move |_| show(None));

    move || {
        let ShownTip { text, x, y } = tip.get()?;
        let page = document().document_element()?;
        let style = offset_style(x, page.client_width(), "left", "right")
            + &offset_style(y, page.client_height(), "top", "bottom");
        Some(view! { <div class="tooltip" role="tooltip" prop:style=style>{text}</div> })
    }
}

fn element_with_tip(event: &Event) -> Option<Element> {
    let target: Element = event.target()?.dyn_into().ok()?;
    target.closest("[data-tip]").ok()?
}

/// Returns the tip of an element that has just taken the focus, if the keyboard gave it.
fn focused_tip(event: &Event) -> Option<ShownTip> {
    let element = element_with_tip(event)?;
    if element.matches(":focus-visible") != Ok(true) {
        return None;
    }
    let area = element.get_bounding_client_rect();
    Some(ShownTip {
        text: element.get_attribute("data-tip")?,
        x: area.right(),
        y: area.top(),
    })
}

/// Places the tooltip along one axis: after `position`, or before it in the page's last third.
fn offset_style(position: f64, page_length: i32, start_side: &str, end_side: &str) -> String {
    let room_after = f64::from(page_length) - position;
    if room_after < position / 2.0 {
        format!("{end_side}:{}px;", room_after + GAP)
    } else {
        format!("{start_side}:{}px;", position + GAP)
    }
}
