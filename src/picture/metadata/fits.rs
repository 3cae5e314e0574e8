//! A FITS header: lines of 80 characters, called cards, each with a keyword in its first eight.

use std::ops::Range;

pub const CARD_BYTES: usize = 80;
pub type Card = [u8; CARD_BYTES];

#[derive(Default)]
pub struct FitsHeader {
    /// All but the last, which is END.
    pub cards: Vec<Card>,
    /// The file's parts that come before the picture's, as they are.
    pub before: Vec<u8>,
    /// Where those after it lie in the file.
    pub after: Range<usize>,
}

pub fn keyword(card: &Card) -> &str {
    str::from_utf8(card[..8].trim_ascii()).unwrap_or_default()
}

pub fn card(keyword: &str, value: impl std::fmt::Display) -> Card {
    padded(&format!("{keyword:8}= {value:>20}"))
}

/// The same keyword and comment.
pub fn with_value(old: &Card, value: impl std::fmt::Display) -> Card {
    let comment = old.iter().position(|byte| *byte == b'/').map_or(&[][..], |at| &old[at..]);
    padded(&format!("{:8}= {:>20} {}", keyword(old), value.to_string(), String::from_utf8_lossy(comment)))
}

pub fn comment(text: &str) -> Card {
    padded(&format!("COMMENT {text}"))
}

fn padded(text: &str) -> Card {
    std::array::from_fn(|at| *text.as_bytes().get(at).unwrap_or(&b' '))
}

impl FitsHeader {
    /// Without its quotes and its comment.
    pub fn text(&self, wanted: &str) -> Option<&str> {
        self.cards.iter().filter(|card| keyword(card) == wanted).find_map(Self::text_of)
    }

    fn text_of(card: &Card) -> Option<&str> {
        let value = match card[8..].strip_prefix(b"=")?.trim_ascii() {
            [b'\'', quoted @ ..] => quoted.split(|byte| *byte == b'\'').next(),
            bare => bare.split(|byte| *byte == b'/').next(),
        };
        str::from_utf8(value?.trim_ascii()).ok()
    }

    /// Fortran writes an exponent with a D.
    pub fn number<T: std::str::FromStr>(&self, wanted: &str) -> Option<T> {
        self.text(wanted)?.replace('D', "E").parse().ok()
    }

    pub fn number_of(card: &Card) -> Option<f64> {
        Self::text_of(card)?.replace('D', "E").parse().ok()
    }

    /// The length of each axis, columns first.
    pub fn axes(&self) -> Option<Vec<usize>> {
        (1..=self.number::<u8>("NAXIS")?).map(|axis| self.number(&format!("NAXIS{axis}"))).collect()
    }

    pub fn has_other_parts(&self) -> bool {
        !self.before.is_empty() || !self.after.is_empty()
    }

    /// Only the cards that the samples' meaning depends on.
    pub fn stripped(&self) -> Self {
        let is_needed = |card: &&Card| {
            ["NAXIS", "BZERO", "BSCALE", "BLANK", "ROWORDER"]
                .iter()
                .any(|start| keyword(card).starts_with(start))
        };
        Self { cards: self.cards.iter().filter(is_needed).copied().collect(), ..Self::default() }
    }

    /// The first row is the lowest, unless a capture program says otherwise.
    pub fn is_top_down(&self) -> bool {
        self.text("ROWORDER") == Some("TOP-DOWN")
    }
}
