//! Text as people save and type it, and text that is safe to show.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, WINDOWS_1252};
use strum::VariantArray;

use crate::{Error, Result};

/// Reads a text file of at most `limit` bytes, with `\n` for every kind of line end.
pub(crate) fn read(path: &Path, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(Error::file("read", path))?;
    if bytes.len() as u64 > limit {
        let cause = format!("the file is larger than the limit of {} KiB", limit >> 10);
        return Err(Error::damaged(path, None, cause));
    }
    let text = match Encoding::for_bom(&bytes) {
        Some((encoding, _)) => encoding.decode_with_bom_removal(&bytes).0,
        None => decode(&bytes),
    };
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// UTF-8 where the bytes are valid as such, and otherwise what Windows saves as "ANSI".
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    match std::str::from_utf8(bytes) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => WINDOWS_1252.decode_without_bom_handling(bytes).0,
    }
}

/// Whether a terminal would act on the character or reorder text around it, or XML forbids it.
pub(crate) fn is_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// One line of text with its control characters spelled out.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_control(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A user's value, fit for a message: quoted, printable and short.
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 60;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("`{}...`", printable(&text[..end])),
        None => format!("`{}`", printable(text)),
    }
}

/// The first few of `items`, and how many more there are.
pub(crate) fn listed(items: impl IntoIterator<Item: ToString>, separator: &str) -> String {
    const SHOWN: usize = 8;
    let mut items = items.into_iter();
    let shown = Vec::from_iter(items.by_ref().take(SHOWN).map(|item| item.to_string()));
    match items.count() {
        0 => shown.join(separator),
        more => format!("{} and {more} more", shown.join(separator)),
    }
}

fn significant(name: &str) -> impl Iterator<Item = char> {
    name.chars()
        .filter(|c| c.is_alphanumeric())
        .map(|c| c.to_ascii_lowercase())
}

/// A name without case or punctuation, so that `ML-KEM-512` equals `mlkem512`.
pub(crate) fn folded(name: &str) -> String {
    significant(name).collect()
}

/// Whether two names differ only in case and punctuation.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    a == b || significant(a).eq(significant(b))
}

/// The position of `typed` among `names`, or a message that suggests the nearest.
pub(crate) fn choose(what: &str, typed: &str, names: &[&str]) -> Result<usize, String> {
    names
        .iter()
        .position(|name| *name == typed)
        .or_else(|| names.iter().position(|name| same_name(name, typed)))
        .ok_or_else(|| unknown(what, typed, names))
}

fn unknown(what: &str, typed: &str, names: &[&str]) -> String {
    let wanted: String = significant(typed).take(64).collect();
    let nearest = names
        .iter()
        .map(|name| (strsim::damerau_levenshtein(&folded(name), &wanted), name))
        .min_by_key(|(distance, _)| *distance)
        .filter(|(distance, _)| 2 * distance <= wanted.chars().count());
    let advice = match nearest {
        Some((_, name)) => format!("did you mean `{name}`?"),
        None => format!("choose from {}", names.join(", ")),
    };
    format!("unknown {what} {}; {advice}", quoted(typed))
}

/// The variant of an enum that `typed` names.
pub(crate) fn variant<T>(what: &str, typed: &str) -> Result<T, String>
where
    T: VariantArray + Copy + Into<&'static str>,
{
    let names: Vec<&str> = T::VARIANTS.iter().map(|&value| value.into()).collect();
    choose(what, typed, &names).map(|index| T::VARIANTS[index])
}

/// A truth value, in the words of TOML, of people and of spreadsheets.
pub(crate) fn truth(typed: &str) -> Result<bool, String> {
    match typed.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" | "wahr" | "vrai" => Ok(true),
        "false" | "no" | "off" | "0" | "falsch" | "faux" => Ok(false),
        _ => Err(format!("{} is neither true nor false", quoted(typed))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_match_without_case_or_punctuation() {
        let names = ["mlkem512", "mlkem768", "falcon512"];
        assert_eq!(choose("name", "ML-KEM-768", &names), Ok(1));
        assert_eq!(choose("name", "Falcon\u{2011}512", &names), Ok(2));
        assert_eq!(
            choose("name", "falcn512", &names).unwrap_err(),
            "unknown name `falcn512`; did you mean `falcon512`?"
        );
        assert_eq!(
            choose("name", "rsa", &names).unwrap_err(),
            "unknown name `rsa`; choose from mlkem512, mlkem768, falcon512"
        );
        assert!(
            choose("name", "示杓表ズスクア", &names)
                .unwrap_err()
                .contains("choose from")
        );
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\nµ\u{202e}"), r"a\u{1b}[2J\nµ\u{202e}");
    }
}
