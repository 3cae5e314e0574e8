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
    let text = format!("{keyword:8}= {value:>20}");
    std::array::from_fn(|at| *text.as_bytes().get(at).unwrap_or(&b' '))
}

impl FitsHeader {
    /// Without its quotes and its comment.
    pub fn text(&self, wanted: &str) -> Option<&str> {
        let card = self.cards.iter().find(|card| keyword(card) == wanted && card[8] == b'=')?;
        let value = match card[9..].trim_ascii() {
            [b'\'', quoted @ ..] => quoted.split(|byte| *byte == b'\'').next(),
            bare => bare.split(|byte| *byte == b'/').next(),
        };
        str::from_utf8(value?.trim_ascii()).ok()
    }

    /// Fortran writes an exponent with a D.
    pub fn number<T: std::str::FromStr>(&self, wanted: &str) -> Option<T> {
        self.text(wanted)?.replace('D', "E").parse().ok()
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
