//! Draws a long list a part at a time, as all of it at once would block the page.

use icesonde_core::units::count;
use leptos::prelude::*;

/// How many items are drawn at first, and how many more after each click.
pub const SHOWN_AT_ONCE: usize = 100;

/// Says how much of a list is drawn, with a button for more. It draws nothing once all of it is.
#[component]
pub fn ShowMore(shown: RwSignal<usize>, #[prop(into)] total: Signal<usize>) -> impl IntoView {
    let has_more = Memo::new(move |_| shown.get() < total.get());
    let text = move || {
        let [shown, total] = [shown.get(), total.get()].map(|items| count(items as u64));
        format!("The first {shown} of {total} are shown.")
    };
    move || {
        has_more.get().then(|| {
            view! {
                <p class="show-more">
                    {text}
                    <button on:click=move |_| *shown.write() += SHOWN_AT_ONCE>"Show more"</button>
                </p>
            }
        })
    }
}
