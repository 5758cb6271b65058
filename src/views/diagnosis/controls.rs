//! A simulator's options or an action's values, which live in the URL.

use gloo_timers::future::TimeoutFuture;
use icesonde_protocol::diagnosis::{Control, ControlInput};
use leptos::prelude::*;
use web_sys::HtmlInputElement;

use crate::net::local::LocalFolder;
use crate::state::{App, TaskSlot};
use crate::widgets::problem;

/// A slider that is being dragged asks again only when it rests this long.
const REST_MS: u32 = 80;

pub fn controls(all: Vec<Control>) -> AnyView {
    view! { <div class="options">{Vec::from_iter(all.into_iter().map(control))}</div> }.into_any()
}

fn control(
    Control {
        name,
        label,
        default,
        input,
    }: Control,
) -> AnyView {
    let (app, name, usual) = (App::get(), StoredValue::new(name), default.clone());
    let given = Memo::new(move |_| app.route.read().option(&name.read_value()));
    let current = Memo::new(move |_| given.get().unwrap_or_else(|| usual.clone()));
    let choose = move |event: web_sys::Event| {
        app.go(|route| route.set_option(&name.read_value(), &event_target_value(&event)))
    };
    let field = match input {
        ControlInput::Text | ControlInput::Date => {
            let kind = if input == ControlInput::Date { "date" } else { "text" };
            view! { <input type=kind aria-label=label.clone() placeholder=default spellcheck="false" prop:value=move || given.get().unwrap_or_default() on:change=choose /> }.into_any()
        }
        ControlInput::File => {
            let input = view! { <input type="text" aria-label=label.clone() placeholder=default spellcheck="false" prop:value=move || given.get().unwrap_or_default() on:change=choose /> };
            return file(name, label, input.into_any());
        }
        ControlInput::Lines => {
            view! { <textarea class="code" rows="3" aria-label=label.clone() placeholder=default spellcheck="false" prop:value=move || given.get().unwrap_or_default() on:change=choose></textarea> }.into_any()
        }
        ControlInput::Choice(all) => {
            let option = |(value, text): (String, String)| {
                view! { <option value=value.clone() prop:selected=move || current.get() == value>{text}</option> }
                    .into_any()
            };
            view! { <select aria-label=label.clone() on:change=choose>{Vec::from_iter(all.into_iter().map(option))}</select> }.into_any()
        }
        ControlInput::Slider(stops) => slider(name, label.clone(), current, stops),
    };
    view! { <label><span>{label}</span>{field}</label> }.into_any()
}

/// A file that is dropped on the page, or chosen, fills it in.
fn file(name: StoredValue<String>, label: String, input: AnyView) -> AnyView {
    let app = App::get();
    app.attach_problem.set(None);
    Effect::watch(
        move || app.attached.get(),
        move |location, _, _| app.replace(|route| route.set_option(&name.read_value(), location)),
        false,
    );
    view! {
        <div class="file-choice">
            <label><span>{label}</span>{input}</label>
            {file_button("Choose a file", false)}
            {move || app.attach_problem.get().as_ref().map(problem)}
        </div>
    }
    .into_any()
}

/// What is chosen is [attached](App::attach).
pub fn file_button(label: &'static str, takes_several: bool) -> AnyView {
    let app = App::get();
    let add = move |event: web_sys::Event| {
        let input: HtmlInputElement = event_target(&event);
        if let Some(folder) = input.files().map(|files| LocalFolder::picked(&files)) {
            input.set_value("");
            app.attach(async { Ok(folder) });
        }
    };
    view! { <label class="button">{label}<input type="file" class="unseen" multiple=takes_several on:change=add /></label> }.into_any()
}

fn slider(
    name: StoredValue<String>,
    label: String,
    current: Memo<String>,
    stops: Vec<(String, String)>,
) -> AnyView {
    let (app, task, last, stops) = (
        App::get(),
        TaskSlot::new(),
        stops.len().saturating_sub(1),
        StoredValue::new(stops),
    );
    let (place, text) = (RwSignal::new(0), RwSignal::new(String::new()));
    let show = move |value: String| {
        let stops = stops.read_value();
        let found = stops.iter().position(|(own, _)| *own == value);
        place.set(found.unwrap_or(0));
        text.set(found.map_or(value, |place| stops[place].1.clone()));
    };
    Effect::new(move || show(current.get()));
    let slide = move |event| {
        let Some((value, _)) = event_target_value(&event)
            .parse()
            .ok()
            .and_then(|place: usize| stops.read_value().get(place).cloned())
        else {
            return;
        };
        show(value.clone());
        task.start(async move {
            TimeoutFuture::new(REST_MS).await;
            app.replace(|route| route.set_option(&name.read_value(), &value));
        });
    };
    view! {
        <span class="slider">
            <input type="range" max=last aria-label=label aria-valuetext=text prop:value=move || place.get().to_string() on:input=slide />
            <output>{text}</output>
        </span>
    }
    .into_any()
}
