use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, Event};

const GAP: f64 = 14.0;

/// Shows the `data-tip` of whatever is under the pointer or has the focus. Its first line is its heading.
#[component]
pub fn Tooltip() -> impl IntoView {
    let tip = RwSignal::new(None::<(String, f64, f64)>);
    let holder = |event: &Event| {
        event
            .target()?
            .dyn_into::<Element>()
            .ok()?
            .closest("[data-tip]")
            .ok()?
    };
    let show = move |found: Option<(String, f64, f64)>| {
        if tip.with_untracked(|tip| *tip != found) {
            tip.set(found);
        }
    };
    window_event_listener(leptos::ev::pointermove, move |event| {
        let (element, x, y) = (
            holder(&event),
            event.client_x().into(),
            event.client_y().into(),
        );
        // A chart's pane sets its tip in answer to this same event, so read it a frame later.
        request_animation_frame(move || {
            show(element.and_then(|one| Some((one.get_attribute("data-tip")?, x, y))))
        });
    });
    window_event_listener(leptos::ev::focusin, move |event| {
        show(
            holder(&event)
                .filter(|element| element.matches(":focus-visible") == Ok(true))
                .and_then(|element| {
                    let area = element.get_bounding_client_rect();
                    Some((element.get_attribute("data-tip")?, area.right(), area.top()))
                }),
        );
    });
    window_event_listener(leptos::ev::hashchange, move |_| show(None));
    window_event_listener(leptos::ev::wheel, move |_| show(None));

    move || {
        let (text, x, y) = tip.get()?;
        let page = document().document_element()?;
        let place = |at: f64, room: i32, near: &str, far: &str| match f64::from(room) - at {
            rest if rest < at / 2.0 => format!("{far}:{}px;", rest + GAP),
            _ => format!("{near}:{}px;", at + GAP),
        };
        let style = place(x, page.client_width(), "left", "right")
            + &place(y, page.client_height(), "top", "bottom");
        Some(view! { <div class="tooltip" role="tooltip" prop:style=style>{text}</div> })
    }
}
