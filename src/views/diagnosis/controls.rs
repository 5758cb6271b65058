//! A simulator's options or an action's values, which live in the URL.

use gloo_timers::future::TimeoutFuture;
use icesonde_protocol::diagnosis::{Control, ControlInput};
use leptos::prelude::*;
use web_sys::Event;

use crate::state::{App, Router, TaskSlot};
use crate::widgets::{AttachButton, Folded, LatestProblem};

/// A slider that is being dragged asks again only when it rests this long.
const SLIDER_REST_MS: u32 = 80;

/// One of the route's options, by its name.
#[derive(Clone, Copy)]
struct RouteOption {
    router: Router,
    name: StoredValue<String>,
    /// The value in the URL, or `None` if the option is at its default.
    given: Memo<Option<String>>,
}

impl RouteOption {
    fn new(name: String) -> Self {
        let router = Router::get();
        let name = StoredValue::new(name);
        let given = Memo::new(move |_| router.route.read().option(&name.read_value()));
        Self {
            router,
            name,
            given,
        }
    }

    /// Sets the option from the control that fired a `change` event.
    fn on_change(self, event: &Event) {
        let value = event_target_value(event);
        self.router
            .go(|route| route.set_option(&self.name.read_value(), &value));
    }

    /// Sets the option, with no new entry in the browser's history.
    fn replace(self, value: &str) {
        self.router
            .replace(|route| route.set_option(&self.name.read_value(), value));
    }
}

/// A labelled input for each control.
#[component]
pub fn Controls(controls: Vec<Control>) -> impl IntoView {
    let inputs = controls
        .into_iter()
        .map(|control| view! { <LabelledControl control /> });
    view! { <div class="options">{inputs.collect_view()}</div> }
}

/// Does as [`Controls`] behind a disclosure, which opens by itself once one of them is set.
#[component]
pub fn FoldedControls(controls: Vec<Control>) -> impl IntoView {
    let router = Router::get();
    let names = Vec::from_iter(controls.iter().map(|control| control.name.clone()));
    let is_used = Signal::derive(move || {
        names
            .iter()
            .any(|name| router.route.read().option(name).is_some())
    });
    view! {
        <Folded title="Options" is_used>
            <Controls controls />
        </Folded>
    }
}

/// The input that one control asks for, under its label.
#[component]
fn LabelledControl(control: Control) -> impl IntoView {
    let Control {
        name,
        label,
        default,
        input,
    } = control;
    let option = RouteOption::new(name);
    let current = {
        let default = default.clone();
        Memo::new(move |_| option.given.get().unwrap_or_else(|| default.clone()))
    };

    let shown_label = label.clone();
    let input = match input {
        ControlInput::File => return view! { <FileControl option label default /> }.into_any(),
        ControlInput::Text => view! { <LineInput option label default kind="text" /> }.into_any(),
        ControlInput::Date => view! { <LineInput option label default kind="date" /> }.into_any(),
        ControlInput::Lines => view! { <LinesInput option label default /> }.into_any(),
        ControlInput::Choice(choices) => {
            view! { <ChoiceInput option label current choices /> }.into_any()
        }
        ControlInput::Slider(stops) => view! { <Slider option label current stops /> }.into_any(),
    };
    view! {
        <label>
            <span>{shown_label}</span>
            {input}
        </label>
    }
    .into_any()
}

/// A one-line input of the HTML type `kind`, whose placeholder is the option's default.
#[component]
fn LineInput(
    option: RouteOption,
    label: String,
    default: String,
    kind: &'static str,
) -> impl IntoView {
    view! {
        <input
            type=kind
            aria-label=label
            placeholder=default
            spellcheck="false"
            prop:value=move || option.given.get().unwrap_or_default()
            on:change=move |event| option.on_change(&event)
        />
    }
}

/// A box of several lines, whose placeholder is the option's default.
#[component]
fn LinesInput(option: RouteOption, label: String, default: String) -> impl IntoView {
    view! {
        <textarea
            class="code"
            rows="3"
            aria-label=label
            placeholder=default
            spellcheck="false"
            prop:value=move || option.given.get().unwrap_or_default()
            on:change=move |event| option.on_change(&event)
        ></textarea>
    }
}

/// A `select` of `choices`, each a value and its text.
#[component]
fn ChoiceInput(
    option: RouteOption,
    label: String,
    current: Memo<String>,
    choices: Vec<(String, String)>,
) -> impl IntoView {
    let choices = choices.into_iter().map(|(value, text)| {
        view! {
            <option value=value.clone() prop:selected=move || current.get() == value>{text}</option>
        }
    });
    view! {
        <select aria-label=label on:change=move |event| option.on_change(&event)>
            {choices.collect_view()}
        </select>
    }
}

/// A box for a location. A file that is dropped on the page, or chosen, fills it in.
#[component]
fn FileControl(option: RouteOption, label: String, default: String) -> impl IntoView {
    let app = App::get();
    app.attach_problem.set(None);
    Effect::watch(
        move || app.attached_location.get(),
        move |location, _, _| option.replace(location),
        false,
    );
    view! {
        <div class="file-choice">
            <label>
                <span>{label.clone()}</span>
                <LineInput option label default kind="text" />
            </label>
            <AttachButton label="Choose a file" />
            <LatestProblem problem=app.attach_problem />
        </div>
    }
}

/// A slider over `stops`, each a value and its text. A value that is not a stop shows as it is.
#[component]
fn Slider(
    option: RouteOption,
    label: String,
    current: Memo<String>,
    stops: Vec<(String, String)>,
) -> impl IntoView {
    let task = TaskSlot::new();
    let last_index = stops.len().saturating_sub(1);
    let stops = StoredValue::new(stops);
    let index = RwSignal::new(0);
    let text = RwSignal::new(String::new());

    let show = move |value: String| {
        let stops = stops.read_value();
        let found = stops.iter().position(|(stop, _)| *stop == value);
        index.set(found.unwrap_or(0));
        text.set(found.map_or(value, |index| stops[index].1.clone()));
    };
    Effect::new(move || show(current.get()));

    let slide = move |event: Event| {
        let Ok(index) = event_target_value(&event).parse::<usize>() else {
            return;
        };
        let Some((value, _)) = stops.read_value().get(index).cloned() else {
            return;
        };
        show(value.clone());
        task.start(async move {
            TimeoutFuture::new(SLIDER_REST_MS).await;
            option.replace(&value);
        });
    };
    view! {
        <span class="slider">
            <input
                type="range"
                max=last_index
                aria-label=label
                aria-valuetext=text
                prop:value=move || index.get().to_string()
                on:input=slide
            />
            <output>{text}</output>
        </span>
    }
}
