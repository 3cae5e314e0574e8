//! A strict decoder: data that is cut short, has an unknown code or leaves its range is an error.

use memchr::memchr;

use crate::job::raw::damaged;
use crate::picture::PictureError;

/// For each value of the next 16 bits, a code's length, which is 0 if there is none, and its class.
type Table = Vec<[u8; 2]>;

pub struct Scan<'a> {
    bits: u32,
    /// Samples in a row, of all components, and rows.
    size: [usize; 2],
    /// Each component's place among the `tables`.
    components: Vec<usize>,
    tables: [Table; 4],
    predictor: u8,
    /// Low bits that were left out.
    shift: u8,
    /// Pixels from one restart marker to the next, or 0.
    interval: usize,
    data: &'a [u8],
}

impl<'a> Scan<'a> {
    /// `None` for any other kind of JPEG, and for the kinds that only one maker uses.
    pub fn find(file: &'a [u8]) -> Option<Self> {
        let (mut rest, mut frame, mut interval) = (file.strip_prefix(b"\xFF\xD8")?, None, 0);
        let (mut tables, word) =
            (<[Table; 4]>::default(), |high, low| usize::from(u16::from_be_bytes([high, low])));
        loop {
            let &[0xFF, marker, high, low] = rest.split_off(..4)? else { return None };
            match (marker, rest.split_off(..word(high, low).checked_sub(2)?)?) {
                (0xC3, &[bits @ 2..=16, y1, y0, x1, x0, count @ 1..=4, ref each @ ..]) => {
                    let is_plain = each.chunks(3).all(|component| component.get(1) == Some(&0x11));
                    frame =
                        is_plain.then_some((bits, [word(x1, x0) * usize::from(count), word(y1, y0)], count));
                }
                (0xC4, mut segment) => {
                    while let Some([number, counts @ ..]) = segment.split_off(..17) {
                        let classes = segment.split_off(..counts.iter().copied().map(usize::from).sum())?;
                        tables[usize::from(number & 3)] = table(counts, classes)?;
                    }
                }
                (0xDD, &[high, low]) => interval = word(high, low),
                (0xDA, &[count, ref each @ .., predictor @ 1..=7, _, shift]) => {
                    let (bits, size, _) =
                        frame.filter(|(bits, size, all)| *all == count && shift < *bits && size[0] > 0)?;
                    let components =
                        Vec::from_iter(each.chunks_exact(2).map(|pair| usize::from(pair[1] >> 4 & 3)));
                    let is_whole = components.len() == usize::from(count)
                        && components.iter().all(|at| !tables[*at].is_empty());
                    let bits = u32::from(bits - shift);
                    return is_whole.then_some(Self {
                        bits,
                        size,
                        components,
                        tables,
                        predictor,
                        shift,
                        interval,
                        data: rest,
                    });
                }
                (0xDA, _) => return None,
                _ => {}
            }
        }
    }

    pub fn has_restarts(&self) -> bool {
        self.interval > 0
    }

    /// Gives `take` one row after another, until it has had `wanted` samples.
    pub fn decode(&self, wanted: usize, mut take: impl FnMut(&[u16])) -> Result<(), PictureError> {
        let ([width, height], count) = (self.size, self.components.len());
        let rows_between = match self.interval * count {
            0 => usize::MAX,
            samples if samples % width == 0 => samples / width,
            _ => {
                return Err(PictureError::unsupported(
                    "lossless JPEG with restart markers inside rows",
                    None,
                ));
            }
        };
        let (mut above, mut row) = (vec![0u16; width], vec![0u16; width]);
        let (mut bits, mut outside) = (Bits::new(self.data), 0);
        let tables = Vec::from_iter(self.components.iter().map(|at| &self.tables[*at][..]));
        let rows = wanted.div_ceil(width).min(height);
        for y in 0..rows {
            let is_first = y % rows_between == 0;
            if is_first && y > 0 {
                bits.restart()?;
            }
            for (x, table) in (0..width).zip(tables.iter().cycle()) {
                let predicted = match (x.checked_sub(count), is_first) {
                    (None, true) => 1 << (self.bits - 1),
                    (None, false) => above[x],
                    (Some(left), _) if is_first || self.predictor == 1 => row[left],
                    (Some(left), _) => predict(self.predictor, [row[left], above[x], above[left]]),
                };
                let difference = bits
                    .difference(table)
                    .ok_or_else(|| damaged("its data has a code that is in no table"))?;
                row[x] = predicted.wrapping_add(difference);
            }
            if bits.has_overrun() {
                return Err(damaged("its data ends before its samples do"));
            }
            outside += row.iter().filter(|sample| u32::from(**sample) >> self.bits != 0).count();
            above.copy_from_slice(&row);
            row.iter_mut().for_each(|sample| *sample <<= self.shift);
            take(&row);
        }
        // Some cameras let a sample at the border stray.
        (outside <= width * rows / 1000).then_some(()).ok_or_else(|| damaged("its samples leave their range"))
    }
}

fn table(counts: &[u8], classes: &[u8]) -> Option<Table> {
    let lengths =
        counts.iter().zip(1..).flat_map(|(count, length)| std::iter::repeat_n(length, (*count).into()));
    let mut table = Vec::with_capacity(1 << 16);
    for (length, &class) in lengths.zip(classes) {
        (class <= 16 && table.len() < 1 << 16).then_some(())?;
        table.extend(std::iter::repeat_n([length, class], 1 << (16 - length)));
    }
    table.resize(1 << 16, [0, 0]);
    Some(table)
}

fn predict(predictor: u8, neighbours: [u16; 3]) -> u16 {
    let [left, up, corner] = neighbours.map(i32::from);
    (match predictor {
        2 => up,
        3 => corner,
        4 => left + up - corner,
        5 => left + ((up - corner) >> 1),
        6 => up + ((left - corner) >> 1),
        _ => (left + up) / 2,
    }) as u16
}

struct Bits<'a> {
    data: &'a [u8],
    /// The next bit is the highest.
    held: u64,
    count: u32,
    /// Zeros that stand in for data past a marker.
    made_up: u32,
}

impl<'a> Bits<'a> {
    fn new(data: &'a [u8]) -> Self {
        Self { data, held: 0, count: 0, made_up: 0 }
    }

    fn fill(&mut self) {
        if let Some((word, rest)) =
            self.data.split_first_chunk::<4>().filter(|(word, _)| !word.contains(&0xFF))
        {
            self.held |= u64::from(u32::from_be_bytes(*word)) << (32 - self.count);
            (self.data, self.count) = (rest, self.count + 32);
        }
        while self.count < 32 {
            match self.data {
                [byte @ 0xFF, 0, rest @ ..] | [byte @ 0..=0xFE, rest @ ..] => {
                    self.held |= u64::from(*byte) << (56 - self.count);
                    self.data = rest;
                }
                _ => self.made_up += 8,
            }
            self.count += 8;
        }
    }

    fn difference(&mut self, table: &[[u8; 2]]) -> Option<u16> {
        if self.count < 32 {
            self.fill();
        }
        let [length @ 1..=16, class] = table[(self.held >> 48) as usize].map(u32::from) else { return None };
        let own_bits = class % 16;
        let value = (self.held << length >> 32 >> (32 - own_bits)) as i32;
        (self.held, self.count) = (self.held << (length + own_bits), self.count - length - own_bits);
        let is_negative = value < 1 << own_bits >> 1;
        Some(if class == 16 {
            0x8000
        } else {
            (value - i32::from(is_negative) * ((1 << own_bits) - 1)) as u16
        })
    }

    /// Some writers forget their last, partly filled byte.
    fn has_overrun(&self) -> bool {
        self.made_up >= self.count + 8
    }

    fn restart(&mut self) -> Result<(), PictureError> {
        let marker =
            memchr(0xFF, self.data).filter(|at| *at < 2).map(|at| &self.data[at..]).unwrap_or_default();
        match marker.iter().position(|byte| *byte != 0xFF).map(|at| &marker[at..]) {
            Some([0xD0..=0xD7, rest @ ..]) => *self = Self::new(rest),
            _ => return Err(damaged("a restart marker is not where it should be")),
        }
        Ok(())
    }
}
