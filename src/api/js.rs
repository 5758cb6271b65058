//! Converts between a script's values and the page's.

use icesonde_core::{Cause, Problem, Result};
use js_sys::{Array, Object, Promise, Reflect};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

/// Makes the problem for an argument that a script got wrong.
pub fn bad_input(detail: &str) -> Problem {
    Problem::new(Cause::BadInput, detail)
}

/// Reads the `snapshot` member of an options object. `None` means the current snapshot.
pub fn snapshot_option(options: &JsValue) -> Result<Option<String>> {
    let is_absent = |value: &JsValue| value.is_undefined() || value.is_null();
    let malformed = || {
        bad_input("the snapshot is not given as { snapshot: \"<id>\" }")
            .with_remedy("Pass the id as a string, because a JavaScript number loses digits.")
    };
    if is_absent(options) {
        return Ok(None);
    }

    let id = Reflect::get(options, &"snapshot".into()).map_err(|_| malformed())?;
    if is_absent(&id) {
        return Ok(None);
    }
    id.as_string().map(Some).ok_or_else(malformed)
}

/// Lists an object's strings and booleans as text, by name. Its other members are left out.
pub fn properties(options: &JsValue) -> Vec<(String, String)> {
    let entries = options
        .dyn_ref::<Object>()
        .map(Object::entries)
        .unwrap_or_default();
    let property = |entry: Array| {
        let name = entry.get(0).as_string()?;
        let value = entry.get(1);
        let text = match value.as_bool() {
            Some(flag) => flag.to_string(),
            None => value.as_string()?,
        };
        Some((name, text))
    };
    entries
        .iter()
        .map(JsValue::unchecked_into)
        .filter_map(property)
        .collect()
}

/// Converts a count to a JavaScript number, which is exact up to 2^53.
pub fn number(value: u64) -> JsValue {
    JsValue::from_f64(value as f64)
}

/// Makes an array of strings.
pub fn strings(texts: &[String]) -> JsValue {
    texts.iter().map(JsValue::from).collect::<Array>().into()
}

/// Makes a plain object with these members, in this order.
pub fn object<const N: usize>(members: [(&str, JsValue); N]) -> JsValue {
    let object = Object::new();
    for (name, value) in members {
        Reflect::set(&object, &name.into(), &value).unwrap_or_default();
    }
    object.into()
}

/// Makes a function of up to three arguments that returns a promise, and rejects with an `Error`.
pub fn method<F: Future<Output = Result<JsValue>> + 'static>(
    call: impl Fn([JsValue; 3]) -> F + 'static,
) -> JsValue {
    let function = Closure::<dyn Fn(JsValue, JsValue, JsValue) -> Promise>::new(
        move |first, second, third| {
            let work = call([first, second, third]);
            future_to_promise(async {
                work.await
                    .map_err(|problem| js_sys::Error::new(&problem.to_string()).into())
            })
        },
    );
    function.into_js_value()
}
