//! The network's dimensions, and the sequence of fused layers that they imply.

use serde::{Deserialize, Serialize};

use super::fault::ShapeFault;

/// Side of a window, in tokens.
pub const WINDOW: usize = 8;
pub const WINDOW_TOKENS: usize = WINDOW * WINDOW;
pub const HEAD_DIM: usize = 32;
/// Values that a token reads from the picture and writes back: 4x4 RGB pixels.
pub const PATCH_VALUES: usize = 48;
/// Further pictures that the embed of a model for video reads: the nearest frames, warped onto the estimate.
pub const GUIDES: usize = 4;
pub const MAX_WIDTH: usize = 160;
pub const MAX_LEVELS: usize = 6;
pub const MAX_STAGE_BLOCKS: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shape {
    /// Channels of each level; level 0 has one token per 2x2 pixels.
    pub widths: Vec<usize>,
    /// Blocks of each encoder level; the last is the bottleneck.
    pub down: Vec<usize>,
    /// Blocks of each decoder level, finest first.
    pub up: Vec<usize>,
    /// This many of the finest levels mix tokens by position alone.
    pub positional: usize,
    pub mlp: usize,
    pub embed: usize,
    pub head: usize,
    pub qk_norm: bool,
    /// Whether the embed reads [`GUIDES`]. A file says so under a key of its own.
    #[serde(skip)]
    pub is_guided: bool,
}

/// Where a layer's tokens come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    Tokens,
    /// Of the estimate, and of any guides.
    Embed {
        pictures: usize,
    },
    /// A patch expand of the coarser level, plus the encoder's skip.
    Expand {
        parent_width: usize,
    },
}

/// What a layer writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exit {
    Tokens,
    /// Its tokens, as the skip, and their patch merge.
    Merge {
        parent_width: usize,
    },
    /// Only the head's product: [`PATCH_VALUES`] a token.
    Head,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Attention {
    /// No Q or K: the position table, after softmax, is the attention.
    Positional,
    Content {
        qk_norm: bool,
    },
}

/// The arithmetic of a layer. Layers of one kind share a compiled kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LayerKind {
    pub width: usize,
    pub hidden: usize,
    pub attention: Attention,
    pub entry: Entry,
    pub exit: Exit,
}

/// One Swin block with the embed, expand, merge or head next to it: one dispatch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layer {
    /// The prefix of the block's tensors, such as `down.0.1`.
    pub name: String,
    pub level: usize,
    /// Windows start at token `-shift`: 0 or 4.
    pub shift: usize,
    pub kind: LayerKind,
}

impl Entry {
    /// How many it embeds.
    pub fn pictures(self) -> usize {
        if let Self::Embed { pictures } = self { pictures } else { 0 }
    }
}

impl LayerKind {
    pub fn heads(&self) -> usize {
        (self.width / HEAD_DIM).max(2)
    }

    /// The width of the level that it expands or merges into; no layer does both.
    pub fn parent_width(&self) -> Option<usize> {
        match (self.entry, self.exit) {
            (Entry::Expand { parent_width }, _) | (_, Exit::Merge { parent_width }) => Some(parent_width),
            _ => None,
        }
    }

    /// Rows of the Q/K/V matrix.
    pub fn qkv_width(&self) -> usize {
        let parts = if self.attention == Attention::Positional { 1 } else { 3 };
        parts * self.heads() * HEAD_DIM
    }

    pub fn macs_per_token(&self) -> u64 {
        let inner = self.heads() * HEAD_DIM;
        let window_products = if self.attention == Attention::Positional { 1 } else { 2 };
        let entry = match self.entry {
            Entry::Tokens => 0,
            Entry::Embed { pictures } => pictures * PATCH_VALUES,
            Entry::Expand { parent_width } => parent_width,
        };
        let exit = match self.exit {
            Exit::Tokens => 0,
            Exit::Merge { parent_width } => parent_width,
            Exit::Head => PATCH_VALUES,
        };
        let columns = entry + self.qkv_width() + inner + 2 * self.hidden + exit;
        (self.width * columns + window_products * inner * WINDOW_TOKENS) as u64
    }
}

impl Shape {
    pub fn levels(&self) -> usize {
        self.widths.len()
    }

    /// How many the embed reads.
    pub fn pictures(&self) -> usize {
        if self.is_guided { 1 + GUIDES } else { 1 }
    }

    /// Says why the engine cannot run this shape, if it cannot.
    pub fn check(&self) -> Result<(), ShapeFault> {
        let levels = self.levels();
        if !(1..=MAX_LEVELS).contains(&levels) {
            return Err(ShapeFault::Levels(levels));
        }
        let supported = |width: usize| width.is_multiple_of(32) && (32..=MAX_WIDTH).contains(&width);
        if let Some(&width) = self.widths.iter().find(|&&width| !supported(width)) {
            return Err(ShapeFault::Width(width));
        }
        for (field, stages, expected) in [("down", &self.down, levels), ("up", &self.up, levels - 1)] {
            if stages.len() != expected {
                return Err(ShapeFault::Stages { field, found: stages.len(), levels, expected });
            }
            if let Some(&blocks) = stages.iter().find(|n| !(1..=MAX_STAGE_BLOCKS).contains(n)) {
                return Err(ShapeFault::Blocks { field, blocks });
            }
        }
        if ![2, 4].contains(&self.mlp) {
            return Err(ShapeFault::Mlp(self.mlp));
        }
        for (field, side) in [("embed", self.embed), ("head", self.head)] {
            if side != 4 {
                return Err(ShapeFault::PatchSide { field, side });
            }
        }
        Ok(())
    }

    /// The layers in the order in which they run.
    pub fn layers(&self) -> Vec<Layer> {
        let mut layers = Vec::new();
        for (level, &blocks) in self.down.iter().enumerate() {
            let mut stage = self.stage("down", level, blocks, 0);
            if let Some(&parent_width) = self.widths.get(level + 1) {
                stage[blocks - 1].kind.exit = Exit::Merge { parent_width };
            }
            layers.extend(stage);
        }
        for (level, &blocks) in self.up.iter().enumerate().rev() {
            let mut stage = self.stage("up", level, blocks, self.down[level]);
            stage[0].kind.entry = Entry::Expand { parent_width: self.widths[level + 1] };
            layers.extend(stage);
        }
        let last = layers.len() - 1;
        layers[0].kind.entry = Entry::Embed { pictures: self.pictures() };
        layers[last].kind.exit = Exit::Head;
        layers
    }

    /// Within a level, blocks take turns at the two shifts, across encoder and decoder.
    fn stage(&self, side: &str, level: usize, blocks: usize, earlier: usize) -> Vec<Layer> {
        let width = self.widths[level];
        let attention = if level < self.positional {
            Attention::Positional
        } else {
            Attention::Content { qk_norm: self.qk_norm }
        };
        let kind = LayerKind {
            width,
            hidden: self.mlp * width,
            attention,
            entry: Entry::Tokens,
            exit: Exit::Tokens,
        };
        (0..blocks)
            .map(|block| Layer {
                name: format!("{side}.{level}.{block}"),
                level,
                shift: (earlier + block) % 2 * (WINDOW / 2),
                kind,
            })
            .collect()
    }

    /// Multiply-adds for one pixel, without padding or halo.
    pub fn macs_per_pixel(&self) -> f64 {
        self.layers().iter().map(Layer::macs_per_pixel).sum()
    }

    /// The name and dimensions of every tensor in a model file of this shape.
    pub fn tensors(&self) -> Vec<(String, Vec<usize>)> {
        let finest = self.widths[0];
        let mut tensors = vec![
            ("embed.weight".to_owned(), vec![finest, 3, 4, 4]),
            ("embed.bias".to_owned(), vec![finest]),
            ("hint.weight".to_owned(), vec![finest, 2]),
            ("head.weight".to_owned(), vec![finest, 3, 4, 4]),
        ];
        tensors.extend(self.is_guided.then(|| ("guide.weight".to_owned(), vec![finest, 3 * GUIDES, 4, 4])));
        let linear = |name: String, outputs: usize, inputs: usize| {
            [(format!("{name}.weight"), vec![outputs, inputs]), (format!("{name}.bias"), vec![outputs])]
        };
        for (level, pair) in self.widths.windows(2).enumerate() {
            tensors.extend(linear(format!("merge.{level}"), pair[1], 4 * pair[0]));
            tensors.extend(linear(format!("expand.{level}"), 4 * pair[0], pair[1]));
        }
        for Layer { name, kind, .. } in self.layers() {
            tensors.push((format!("{name}.qkv.weight"), vec![kind.qkv_width(), kind.width]));
            tensors.push((format!("{name}.position"), vec![kind.heads(), 15, 15]));
            if kind.attention == (Attention::Content { qk_norm: true }) {
                tensors.push((format!("{name}.q_gain"), vec![HEAD_DIM]));
            }
            tensors.extend(linear(format!("{name}.out"), kind.width, kind.heads() * HEAD_DIM));
            tensors.extend(linear(format!("{name}.fc1"), kind.hidden, kind.width));
            tensors.extend(linear(format!("{name}.fc2"), kind.width, kind.hidden));
        }
        tensors
    }
}

impl Layer {
    pub fn macs_per_pixel(&self) -> f64 {
        self.kind.macs_per_token() as f64 / (4u64 << (2 * self.level)) as f64
    }
}
