// From the packed layers to pixels. layer.rs describes the samples.

const facts = JSON.parse(document.querySelector("#facts").textContent);
const colours = facts.grey ? 1 : 3, channels = colours + facts.alpha;
const REMOVED_GAIN = 4;

const fromBase64 = async (text) => (await fetch(`data:;base64,${text}`)).blob();
const profile = facts.profile && await fromBase64(facts.profile);

async function unpackBand(text, samples) {
  const stream = (await fromBase64(text)).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const count = bytes.length / 2, rowSamples = facts.size[0] * channels;
  for (let at = 0; at < count; at++) {
    const folded = bytes[at] | bytes[count + at] << 8;
    samples[at] = folded >> 1 ^ -(folded & 1);
  }
  for (let at = 0; at < count && colours === 3; at += channels) {
    samples[at] += samples[at + 1];
    samples[at + 2] += samples[at + 1];
  }
  for (let row = 0; row < count; row += rowSamples) {
    for (let at = row + channels; at < row + rowSamples; at++) samples[at] += samples[at - channels];
  }
}

async function unpack(element) {
  const [width, height] = facts.size, samples = new Int16Array(width * height * channels);
  const bandSamples = facts.bandRows * width * channels;
  await Promise.all(element.textContent.split(",").map((band, at) => unpackBand(band, samples.subarray(at * bandSamples))));
  element.remove();
  return { width, height, samples };
}

function halve({ width, height, samples }) {
  const half = { width: Math.ceil(width / 2), height: Math.ceil(height / 2) };
  const means = half.samples = new Int16Array(half.width * half.height * channels);
  for (let y = 0, to = 0; y < height; y += 2) {
    const down = y + 1 < height ? width * channels : 0;
    for (let x = 0; x < width; x += 2) {
      const right = x + 1 < width ? channels : 0, first = (y * width + x) * channels;
      for (let at = first; at < first + channels; at++) {
        means[to++] = samples[at] + samples[at + right] + samples[at + down] + samples[at + down + right] + 2 >> 2;
      }
    }
  }
  return half;
}

// Each gives its layer halved `level` times. Mixing is linear, so a small view can mix small layers.
const layers = [...document.querySelectorAll(".layer")].map((element) => {
  const levels = [];
  const at = (level) => levels[level] ??= level ? at(level - 1).then(halve) : unpack(element);
  return at;
});

const odd = (curve) => (value) => Math.sign(value) * curve(Math.abs(value));
const toLinear = odd((value) => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
const toDisplay = odd((light) => light <= 0.0031308 ? light * 12.92 : 1.055 * light ** (1 / 2.4) - 0.055);
const fromLogarithm = odd((value) => value <= 1 ? toLinear(value) : Math.exp((value - 1) * 2.4 / 1.055));

const MIDDLE = 1 << 15;
const tabulate = (of) => Float32Array.from({ length: 2 * MIDDLE }, (_, at) => of(at - MIDDLE));
const index = (sample) => Math.min(Math.max(sample + MIDDLE + 0.5, 0), 2 * MIDDLE - 1) | 0;

// A painter has `read`, from a sample to the value in which the mix is linear, and `paint`, from three
// such values to the screen's levels. This one undoes the curve of src/measure/curve.rs.
function plainPainter({ stops, stretched }) {
  const { black, gain, white } = facts.curve;
  const light = (value, channel) => stretched ? toLinear(value)
    : white ? white * fromLogarithm(value / gain + black[channel]) : toLinear(value / gain + black[channel]);
  const [reds, greens, blues] = [0, 1, 2].map((channel) =>
    tabulate((sample) => 255 * toDisplay(2 ** stops * light(sample / facts.steps, channel % colours))));
  const paint = (red, green, blue, levels) => {
    levels[0] = reds[index(red)];
    levels[1] = greens[index(green)];
    levels[2] = blues[index(blue)];
  };
  return { read: (sample) => sample, paint };
}

// A RAW file is mixed in the camera's light, and then developed as in src/job/raw/develop.rs.
function rawPainter({ stops, light }) {
  const { asShot, nearlyClipped, choices } = facts.development;
  const { balance, first, matrix, tone: [gain, toe, shoulder, knee, scale] } = choices[light];
  const lights = tabulate((sample) => fromLogarithm(sample / facts.steps));
  const shown = tabulate((at) => 255 * toDisplay(Math.max(at / MIDDLE, 0)));
  const lift = gain * Math.max(2 ** stops, 1), dimming = Math.min(2 ** stops, 1);
  const curve = (own) => {
    const light = own * lift * (dimming + (1 - dimming) * Math.min(own, 1) ** 4);
    return Math.min(scale * light * (light + toe) / (light * (light + shoulder) + knee), 1);
  };
  const camera = new Float32Array(3), rgb = new Float32Array(3);
  const paint = (red, green, blue, levels) => {
    camera[0] = red / asShot[0], camera[1] = green / asShot[1], camera[2] = blue / asShot[2];
    const cut = Math.min(Math.max((camera[first] - nearlyClipped) / (1 - nearlyClipped), 0), 1);
    for (let at = 0; at < 3; at++) camera[at] = camera[at] * balance[at] - cut * Math.max(camera[at] * balance[at] - balance[first], 0);
    for (let at = 0; at < 3; at++) rgb[at] = matrix[at][0] * camera[0] + matrix[at][1] * camera[1] + matrix[at][2] * camera[2];
    const least = Math.min(rgb[0], rgb[1], rgb[2]), most = Math.max(rgb[0], rgb[1], rgb[2]);
    const low = curve(Math.max(least, 0)), slope = (curve(Math.max(most, 0)) - low) / (most - least || 1);
    for (let at = 0; at < 3; at++) levels[at] = shown[index(MIDDLE * (low + slope * (rgb[at] - least)))];
  };
  return { read: (sample) => lights[sample + MIDDLE], paint };
}

// `area` is in the layers' pixels, and columns from `split` on show the result.
function mix(before, after, { left, top, width, height }, split, { read, paint }, settings) {
  const pixels = new Uint8ClampedArray(4 * width * height), own = before.samples, full = after.samples;
  const [toGreen, toBlue] = facts.grey ? [0, 0] : [1, 2], { alpha, steps } = facts;
  const levels = new Float32Array(3), unmixed = new Float32Array(3);
  const fill = (from, to, strength, showsRemoved) => {
    const luma = strength * settings.luma, chroma = strength * settings.chroma;
    for (let y = 0; y < height; y++) {
      let at = ((top + y) * before.width + left + from) * channels;
      for (let out = 4 * (y * width + from); out < 4 * (y * width + to); out += 4, at += channels) {
        const red = read(own[at]), green = read(own[at + toGreen]), blue = read(own[at + toBlue]);
        const r = read(full[at]) - red, g = read(full[at + toGreen]) - green, b = read(full[at + toBlue]) - blue;
        const grey = (luma - chroma) * (0.299 * r + 0.587 * g + 0.114 * b);
        paint(red + chroma * r + grey, green + chroma * g + grey, blue + chroma * b + grey, levels);
        if (showsRemoved) {
          paint(red, green, blue, unmixed);
          for (let c = 0; c < 3; c++) levels[c] = 127.5 + REMOVED_GAIN * (unmixed[c] - levels[c]);
        }
        pixels[out] = levels[0];
        pixels[out + 1] = levels[1];
        pixels[out + 2] = levels[2];
        pixels[out + 3] = alpha ? 255 / steps * (own[at + colours] + luma * (full[at + colours] - own[at + colours])) : 255;
      }
    }
  };
  fill(0, split, 0, false);
  fill(split, width, settings.strength, settings.removed);
  return new ImageData(pixels, width, height);
}

// A browser applies a colour profile only to a file, and a BMP of version 5 is the simplest that holds one.
function withProfile({ width, height, data }) {
  const [FILE_HEADER, HEADER, BIT_FIELDS, EMBEDDED] = [14, 124, 3, 0x4D424544];
  const fields = [
    FILE_HEADER + HEADER + data.length + profile.size, 0, FILE_HEADER + HEADER,
    HEADER, width, -height, 32 << 16 | 1, BIT_FIELDS, data.length, 0, 0, 0, 0,
    0xFF, 0xFF00, 0xFF0000, 0xFF000000, EMBEDDED, ...Array(12).fill(0), 0, HEADER + data.length, profile.size, 0,
  ];
  return new Blob(["BM", Int32Array.from(fields), data, profile], { type: "image/bmp" });
}
