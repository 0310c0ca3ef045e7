//! A figure as SVG. plotters gives the axes, the legend and the colour scale. It has no tooltips, so the
//! marks are added at the places that it computes.

use std::fmt::Write;
use std::ops::Range;

use minijinja::HtmlEscape;
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use super::figure::{Axis, Figure, Layer, Mark, Place, Shape};
use crate::wording::number;

/// Twice the size at which it is shown, since plotters rounds places to whole units.
const SIZE: (u32, u32) = (1120, 800);
const FONT: (&str, u32) = ("sans-serif", 30);
/// Okabe and Ito's colours, which colour-blind readers tell apart.
const PALETTE: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];
const GREY: RGBColor = RGBColor(150, 150, 150);
/// The characters of a category's name that an axis shows.
const NAME_LENGTH: usize = 18;

type Drawn<T> = Result<T, DrawingAreaErrorKind<std::io::Error>>;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

pub fn svg(figure: &Figure) -> Drawn<String> {
    let mut svg = String::new();
    let marks = draw(figure, &SVGBackend::with_string(&mut svg, SIZE).into_drawing_area())?;
    svg.insert_str(svg.rfind("</svg>").unwrap_or(svg.len()), &marks);
    let size =
        |shrink: u32| format!("width=\"{}\" height=\"{}\"", SIZE.0 / shrink, SIZE.1 / shrink);
    Ok(svg.replacen(&size(1), &(size(2) + " role=\"img\""), 1))
}

/// Draws all but the marks, and gives those as SVG elements.
fn draw(figure: &Figure, whole: &Area) -> Drawn<String> {
    whole.fill(&WHITE)?;
    let (area, side) =
        whole.split_horizontally(SIZE.0 - if figure.scale.is_some() { 200 } else { 0 });
    let all = || figure.layers.iter().flat_map(|layer| &layer.marks);
    let values = extent(all().filter_map(|mark| mark.value));
    let mut spans = [0, 1].map(|axis| {
        let places = all().flat_map(|mark| mark.shape.places());
        span(&figure.axes[axis], places.map(|place| place[axis]))
    });
    let named: Vec<&Layer> = figure.layers.iter().filter(|layer| !layer.name.is_empty()).collect();
    // A long legend fits in no corner, so it gets room at the right.
    let is_crowded = named.len() > 4;
    if is_crowded {
        spans[0].end += 0.4 * (spans[0].end - spans[0].start);
    }
    let mut chart = draw_axes(&area, &figure.axes, &spans)?;
    let locate = |place: &Place| {
        let [x, y] = [0, 1].map(|axis| scaled(&figure.axes[axis], place[axis]));
        (x.is_finite() && y.is_finite()).then(|| chart.backend_coord(&(x, y)))
    };
    let mut marks = String::new();
    figure.layers.iter().for_each(|layer| write_layer(&mut marks, layer, &values, &locate));
    for layer in &named {
        let (colour, name) = (colour(layer), printable(&layer.name));
        let key = move |(x, y): (i32, i32)| {
            Rectangle::new([(x, y - 7), (x + 18, y + 7)], colour.filled())
        };
        chart.draw_series(None::<Circle<(f64, f64), i32>>)?.label(name).legend(key);
    }
    if !named.is_empty() {
        let corner = if is_crowded {
            SeriesLabelPosition::UpperRight
        } else {
            emptiest_corner(figure, &spans)
        };
        chart
            .configure_series_labels()
            .position(corner)
            .label_font((FONT.0, 27))
            .margin(16)
            .draw()?;
    }
    if let Some(label) = &figure.scale {
        draw_scale(&side, label, values)?;
    }
    whole.present()?;
    Ok(marks)
}

fn draw_axes<'a, 'b>(
    area: &'a Area<'b>,
    [x, y]: &[Axis; 2],
    [across, up]: &[Range<f64>; 2],
) -> Drawn<Chart<'a, 'b>> {
    // The room at the left follows from the longest label there.
    let left = if y.names.is_empty() {
        let at = |step: u32| up.start + (up.end - up.start) * f64::from(step) / 8.0;
        let longest = (0..=8).map(|step| tick(y, up, at(step)).len()).max();
        150 + 12 * longest.unwrap_or(0).saturating_sub(7)
    } else {
        80 + 16 * y.names.iter().map(|name| short(name).chars().count()).max().unwrap_or(0)
    };
    let mut chart = ChartBuilder::on(area)
        .margin(24)
        .x_label_area_size(if x.label.is_empty() { 0 } else { 96 })
        .y_label_area_size(if y.label.is_empty() { 0 } else { left as u32 })
        .build_cartesian_2d(across.clone(), up.clone())?;
    if !x.label.is_empty() {
        let labels = |axis: &Axis, most: usize| {
            if axis.names.is_empty() { 7 } else { (2 * axis.names.len()).min(most) }
        };
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(RGBColor(236, 236, 236))
            .x_labels(labels(x, 14))
            .y_labels(labels(y, 24))
            .x_label_formatter(&|&at| tick(x, across, at))
            .y_label_formatter(&|&at| tick(y, up, at))
            .label_style(FONT)
            .x_desc(printable(&x.label))
            .y_desc(printable(&y.label))
            .draw()?;
    }
    Ok(chart)
}

fn colour(layer: &Layer) -> RGBColor {
    layer.colour.map_or(GREY, |index| PALETTE[index % PALETTE.len()])
}

fn hex(RGBColor(red, green, blue): RGBColor) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn write_layer(
    svg: &mut String,
    layer: &Layer,
    values: &Range<f64>,
    locate: &dyn Fn(&Place) -> Option<(i32, i32)>,
) {
    let is_crowded = layer.marks.len() > 60;
    write!(svg, "<g fill=\"{0}\" color=\"{0}\">", hex(colour(layer))).ok();
    for Mark { shape, tip, value } in &layer.marks {
        let places: Vec<(i32, i32)> = shape.places().iter().filter_map(locate).collect();
        let (element, attributes) = match (shape, &places[..]) {
            (Shape::Dot(_, radius), [(x, y)]) => (
                "circle",
                format!(
                    "cx=\"{x}\" cy=\"{y}\" r=\"{:.0}\"{}",
                    2.0 * radius,
                    if is_crowded { " opacity=\".6\"" } else { "" }
                ),
            ),
            (Shape::Box(_), [a, b]) => (
                "rect",
                format!(
                    "x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\"",
                    a.0.min(b.0),
                    a.1.min(b.1),
                    a.0.abs_diff(b.0).max(1),
                    a.1.abs_diff(b.1)
                ),
            ),
            (Shape::Line(_) | Shape::Dashed(_), [_, _, ..]) => {
                let points: String = places.iter().map(|(x, y)| format!("{x},{y} ")).collect();
                let style = match (shape, is_crowded) {
                    (Shape::Dashed(_), _) => "stroke-width=\"2\" stroke-dasharray=\"10 8\"",
                    (_, true) => "stroke-width=\"2\" opacity=\".45\"",
                    _ => "stroke-width=\"3\"",
                };
                (
                    "polyline",
                    format!("points=\"{points}\" fill=\"none\" stroke=\"currentColor\" {style}"),
                )
            }
            _ => continue,
        };
        let shade = |value: f64| {
            if value.is_finite() {
                ViridisRGB::get_color_normalized(value, values.start, values.end)
            } else {
                GREY
            }
        };
        let fill =
            value.map(|value| format!(" fill=\"{}\"", hex(shade(value)))).unwrap_or_default();
        let tip = if tip.is_empty() {
            String::new()
        } else {
            format!("<title>{}</title>", HtmlEscape(&printable(tip)))
        };
        write!(svg, "<{element} {attributes}{fill}>{tip}</{element}>").ok();
    }
    svg.push_str("</g>");
}

fn draw_scale(area: &Area, label: &str, values: Range<f64>) -> Drawn<()> {
    const STEPS: u32 = 40;
    let mut chart = ChartBuilder::on(area)
        .margin(16)
        .margin_top(60)
        .margin_bottom(130)
        .right_y_label_area_size(145)
        .build_cartesian_2d(0.0..1.0, values.clone())?;
    chart
        .configure_mesh()
        .disable_mesh()
        .y_labels(6)
        .y_label_formatter(&|&at| trimmed(at))
        .label_style((FONT.0, 27))
        .y_desc(printable(label))
        .draw()?;
    let at =
        |step: u32| values.start + (values.end - values.start) * f64::from(step) / f64::from(STEPS);
    let band = |step| {
        Rectangle::new(
            [(0.0, at(step)), (1.0, at(step + 1))],
            ViridisRGB::get_color(f64::from(step) / f64::from(STEPS - 1)).filled(),
        )
    };
    chart.draw_series((0..STEPS).map(band)).map(drop)
}

/// Where the legend hides the fewest marks.
fn emptiest_corner(figure: &Figure, spans: &[Range<f64>; 2]) -> SeriesLabelPosition {
    let places =
        || figure.layers.iter().flat_map(|layer| &layer.marks).flat_map(|mark| mark.shape.places());
    let crowd = |corner: [f64; 2]| {
        let share = |place: &Place, axis: usize| {
            (scaled(&figure.axes[axis], place[axis]) - spans[axis].start)
                / (spans[axis].end - spans[axis].start)
        };
        places()
            .filter(|place| (0..2).all(|axis| (share(place, axis) - corner[axis]).abs() < 0.4))
            .count()
    };
    let corners = [
        ([1.0, 1.0], SeriesLabelPosition::UpperRight),
        ([0.0, 1.0], SeriesLabelPosition::UpperLeft),
        ([1.0, 0.0], SeriesLabelPosition::LowerRight),
    ];
    corners
        .into_iter()
        .min_by_key(|corner| crowd(corner.0))
        .map_or(SeriesLabelPosition::UpperRight, |corner| corner.1)
}

fn scaled(axis: &Axis, value: f64) -> f64 {
    if axis.is_logarithmic { value.log10() } else { value }
}

/// From the least finite value to the greatest, and never empty.
fn extent(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (low, high) = values
        .filter(|value| value.abs() < 1e300)
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
            (low.min(value), high.max(value))
        });
    match high - low {
        width if width > 1e-9 * low.abs() && width > 1e-300 => low..high,
        width if width >= 0.0 => {
            low - (0.1 * low.abs()).max(1e-9)
                ..high + (0.1 * low.abs()).max(if low == 0.0 { 1.0 } else { 1e-9 })
        }
        _ => 0.0..1.0,
    }
}

fn span(axis: &Axis, values: impl Iterator<Item = f64>) -> Range<f64> {
    if !axis.names.is_empty() {
        return -0.6..axis.names.len() as f64 - 0.4;
    }
    let Range { start, end } = extent(values.map(|value| scaled(axis, value)));
    let margin = 0.04 * (end - start);
    start - margin..end + margin
}

fn tick(axis: &Axis, span: &Range<f64>, at: f64) -> String {
    let is_whole = (at - at.round()).abs() < 1e-6;
    match (&axis.names[..], axis.is_logarithmic) {
        ([_, ..], _) => axis
            .names
            .get(at.round() as usize)
            .filter(|_| is_whole && at > -0.5)
            .map(|name| short(name))
            .unwrap_or_default(),
        (_, true) if span.end - span.start > 2.0 && !is_whole => String::new(),
        (_, true) => trimmed(format!("{:.1e}", 10f64.powf(at)).parse().unwrap_or(at)),
        _ if at.abs() < 1e-9 * (span.end - span.start) => "0".into(),
        // A narrow range far from zero needs more digits than a metric does.
        _ if span.end - span.start < 0.01 * at.abs() => {
            format!("{at:.8e}").parse::<f64>().unwrap_or(at).to_string()
        }
        _ => trimmed(at),
    }
}

/// A number without zeros that say nothing.
fn trimmed(value: f64) -> String {
    let text = number(value);
    let (digits, exponent) = text.split_at(text.find('e').unwrap_or(text.len()));
    format!(
        "{}{exponent}",
        if digits.contains('.') {
            digits.trim_end_matches('0').trim_end_matches('.')
        } else {
            digits
        }
    )
}

fn short(name: &str) -> String {
    let start: String = printable(name).chars().take(NAME_LENGTH).collect();
    if name.chars().count() > NAME_LENGTH { start + "…" } else { start }
}

/// XML has no way to write most control characters.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}
