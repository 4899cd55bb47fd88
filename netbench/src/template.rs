//! HTML and SVG from templates, in which every value stays text.

use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value};
use serde::Serialize;

use crate::text::printable;
use crate::{Error, Result};

/// Renders the template `name`. `sources` holds it, and those that it includes, as (name, text).
///
/// Values are escaped whatever the template's name, and their control characters, which XML
/// forbids, are spelled out. The filter `px` writes a coordinate with at most two decimals.
pub(crate) fn render(
    sources: &[(&'static str, &'static str)],
    name: &str,
    context: impl Serialize,
) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.set_keep_trailing_newline(true);
    environment.add_filter("px", px);
    environment.set_formatter(|output, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => {
            minijinja::escape_formatter(output, state, &printable(text).into())
        }
        _ => minijinja::escape_formatter(output, state, value),
    });
    (sources.iter())
        .try_for_each(|(name, text)| environment.add_template(name, text))
        .and_then(|()| environment.get_template(name)?.render(context))
        .map_err(|error| Error::Refused(format!("cannot render {name}: {error}")))
}

fn px(coordinate: f64) -> Value {
    // Adding zero turns -0 into 0.
    Value::from_safe_string(((coordinate * 100.0).round() / 100.0 + 0.0).to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_stay_text_in_included_templates_too() {
        let sources = [
            ("page", r#"<g x="{{ x|px }}">{% include "label.svg" %}</g>"#),
            ("label.svg", "{{ label }}"),
        ];
        let context = json!({ "x": 1.0 / 3.0, "label": "<b a=\"&\">\x1b{{ x }}" });
        assert_eq!(
            render(&sources, "page", context).unwrap(),
            r#"<g x="0.33">&lt;b a=&quot;&amp;&quot;&gt;\u{1b}{{ x }}</g>"#
        );
    }

    #[test]
    fn a_misspelled_name_is_an_error() {
        assert!(render(&[("page", "{{ lable }}")], "page", json!({ "label": 1 })).is_err());
    }
}
