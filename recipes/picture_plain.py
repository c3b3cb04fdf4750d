"""Draws pictures that evoke nothing: documents, screens, charts, diagrams, product shots and bare surfaces."""

import io
from collections.abc import Callable
from pathlib import Path
from random import Random

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFilter, ImageFont

Colour = tuple[int, ...]

_FONTS = Path(matplotlib.get_data_path()) / "fonts/ttf"
_FACES = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif", "DejaVuSansMono", "STIXGeneral", "STIXGeneralBol")
# Some of the words sound bad or good, as they do in real paperwork.
_TITLES = (
    "Invoice;Receipt;Quarterly report;Meeting notes;Terms and conditions;Application form;Bank statement;Settings;"
    "Inbox;Dashboard;Overdue notice;Error log;Timetable;Price list;Lab results;Chapter 3;Sign in;Tax return;Agenda;"
    "Profit and loss;Curriculum vitae;Search results;User manual;Order confirmation;Risk register;Growth by region"
)
_WORDS = (
    "the of and to in for with on by from total amount due date name address account number payment item quantity "
    "price customer service report results method table figure section data value year month please review attached "
    "file edit view help update failed warning cancel save open search message project team sales cost balance "
    "should will be is are not this that each following period average rate system user request order thank you"
)
_CODE = ("def {}({}):", "    return {} + {}", "import {}.{}", "$ ls -l {}/{}", "    if ({} > 0) {}();", "ERROR {}: {}")


def draw(seed: int) -> Image.Image:
    """The kinds take turns."""
    return _KINDS[seed % len(_KINDS)](Random(seed))


def _font(random: Random, size: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_FONTS / f"{random.choice(_FACES)}.ttf", round(size))


def _colour(random: Random, low: int = 0, high: int = 255) -> Colour:
    return tuple(random.randint(low, high) for _ in range(3))


def _title(random: Random) -> str:
    return random.choice(_TITLES.split(";"))


def _words(random: Random, count: int) -> str:
    return " ".join(random.choices(_WORDS.split(), k=count)).capitalize()


def _fill(random: Random, page: Image.Image, box: tuple[int, int, int, int], ink: Colour, form: str) -> None:
    """Writes prose, a list, code, a table, a form's fields or a chat's bubbles into a box."""
    part, size = page.crop(box), random.randint(10, 22)
    pen, font, width, tint = ImageDraw.Draw(part), _font(random, size), part.width - 1, _colour(random, 90, 220)
    step, columns = (
        round(size * random.uniform(1.4, 2) * (1.5 if form in ("fields", "chat") else 1)),
        random.randint(3, 7),
    )
    for top in range(0, part.height - step, step):
        if form == "table":
            for column, left in enumerate(range(0, width - columns, width // columns)):
                pen.rectangle((left, top, left + width // columns, top + step), None if top else tint, "grey")
                cell = f"{random.uniform(0, 999):.2f}" if top and column else _words(random, 1)
                pen.text((left + 4, top + 2), cell, ink, font)
        elif form == "fields":
            pen.text((0, top), f"{_words(random, 2)}:", ink, font)
            pen.rounded_rectangle((width // 2, top, width, top + size * 1.5), 4, outline="grey")
        elif form == "chat":
            left, text = random.choice((0, width // 3)), _words(random, random.randint(2, 5))
            pen.rounded_rectangle((left, top, left + font.getlength(text) + 20, top + size * 1.8), 10, tint)
            pen.text((left + 10, top + size / 4), text, ink, font)
        elif form == "code":
            line = random.choice(_CODE).format(*_words(random, 2).lower().split())
            pen.text((0, top), line, random.choice((ink, tint)), font)
        elif random.random() < 0.85:
            pen.text((0, top), f"• {_words(random, 4)}" if form == "list" else _words(random, 25), ink, font)
    page.paste(part, box)


def _document(random: Random) -> Image.Image:
    width, height = random.choice(((620, 877), (620, 877), (400, 800), (960, 540)))
    page = Image.new("RGB", (width, height), random.choice(((255,) * 3, (255,) * 3, _colour(random, 235))))
    ink, margin = _colour(random, 0, 40), random.randint(25, 70)
    title = random.choice((str.upper, str))(_title(random))
    ImageDraw.Draw(page).text((margin, 35), title, _colour(random, 0, 130), _font(random, random.randint(22, 50)))
    middle, end = sorted(random.sample(range(180, height - 20, 60), 2))
    for top, bottom in ((110, middle), (middle + 15, end)):
        form = random.choice(("prose", "prose", "table", "table", "list", "fields"))
        _fill(random, page, (margin, top, width - margin, bottom), ink, form)
    if random.random() < 0.3:  # As if photographed on a desk.
        page = page.rotate(random.uniform(-9, 9), Image.Resampling.BILINEAR, True, fillcolor=_colour(random, 40, 160))
        page = Image.blend(page, Image.linear_gradient("L").resize(page.size).convert("RGB"), 0.2)
    return page


def _screen(random: Random) -> Image.Image:
    width, height = random.choice(((960, 600), (1024, 576), (390, 800)))
    paper, ink = random.sample((_colour(random, 240), _colour(random, 5, 40)), 2)
    screen, accent = Image.new("RGB", (width, height), paper), _colour(random, 20, 220)
    pen, side = ImageDraw.Draw(screen), random.choice((0, 190)) if width > height else 0
    if random.random() < 0.8:
        pen.rectangle((0, 0, width, 48), accent)
        pen.text((16, 10), _title(random), "white", _font(random, 22))
    if side:
        pen.rectangle((0, 49, side, height), tuple((4 * a + b) // 5 for a, b in zip(paper, accent, strict=True)))
        _fill(random, screen, (12, 64, side - 8, height), ink, "list")
    box = (side + 20, 64, width - 20, random.randint(height // 2, height - 60))
    form = random.choice(("prose", "list", "code", "code", "table", "fields", "chat", "chart"))
    if form == "chart":
        screen.paste(_chart(random).resize((box[2] - box[0], box[3] - box[1])), box)
    else:
        _fill(random, screen, box, ink, form)
    for left in range(side + 20, width - 120, 130)[: random.randint(0, 3)]:
        pen.rounded_rectangle((left, box[3] + 10, left + 115, box[3] + 46), 6, accent)
        pen.text((left + 12, box[3] + 18), _words(random, 1), "white", _font(random, 15))
    return screen


def _chart(random: Random) -> Image.Image:
    numbers, count = np.random.default_rng(random.getrandbits(32)), random.randint(3, 8)
    names, sizes = [_words(random, 1) for _ in range(count)], numbers.uniform(1, 9, count)
    colours = numbers.uniform(0, 0.9, (count, 3))
    walks = numbers.normal(random.uniform(-0.5, 0.5), 1, (40, random.randint(1, 4))).cumsum(axis=0)
    with matplotlib.style.context(random.choice(("default", "default", "ggplot", "dark_background", "bmh"))):
        figure = Figure((random.uniform(5, 8), random.uniform(3.5, 5)), dpi=80)
        axes = figure.subplots()
        plots = (
            lambda: axes.plot(walks, color=random.choice((None, "red"))),
            lambda: axes.bar(names, sizes, color=colours[: random.choice((1, count))]),
            lambda: axes.barh(names, sizes, color=colours[0]),
            lambda: axes.pie(sizes, labels=names),
            lambda: axes.scatter(*numbers.normal(size=(2, 150)), c=numbers.random(150)),
            lambda: axes.hist(numbers.normal(size=500), 25, color=colours[0]),
            lambda: axes.imshow(numbers.random((count, 12)), random.choice(("viridis", "hot", "Blues"))),
            lambda: axes.stackplot(range(40), abs(walks.T)),
        )
        random.choice(plots)()
        axes.set_title(_title(random))
        figure.savefig(file := io.BytesIO())
    return Image.open(file).convert("RGB")


def _diagram(random: Random) -> Image.Image:
    if random.random() < 0.25:  # A bar code, or a square one.
        cells = np.random.default_rng(random.getrandbits(32)).random(random.choice(((29, 29), (1, 70)))) < 0.5
        sheet = Image.new("RGB", (500, 500), "white")
        sheet.paste(Image.fromarray(cells).resize((400, 400 if len(cells) > 1 else 200)), (50, 50))
        return sheet
    sheet, tint, font = Image.new("RGB", (800, 560), "white"), _colour(random, 150), _font(random, 17)
    pen = ImageDraw.Draw(sheet)
    places = random.sample([(x, y) for x in range(110, 800, 190) for y in range(70, 560, 140)], random.randint(4, 10))
    pen.line(sorted(places), "black", 2)
    for x, y in places:
        random.choice((pen.rectangle, pen.ellipse))((x - 70, y - 32, x + 70, y + 32), tint, "black", 2)
        pen.text((x, y), _words(random, 1), "black", font, "mm")
    return sheet


def _product(random: Random) -> Image.Image:
    """A shaded bottle, jar, can, mug or carton, on a studio's backdrop."""
    shot = Image.new("RGB", (500, 500), (random.choice((255, 255, 240, 215)),) * 3)
    half, top, colour = random.randint(55, 130), random.randint(110, 230), _colour(random)
    ImageDraw.Draw(shot).ellipse((235 - half, 415, 285 + half, 450), (170,) * 3)
    shot, body = shot.filter(ImageFilter.GaussianBlur(9)), Image.new("RGBA", shot.size)
    pen, form = ImageDraw.Draw(body), random.choice(("bottle", "mug", "carton", "can"))
    if form == "bottle":
        neck = half * random.uniform(0.3, 0.8)
        pen.rounded_rectangle((250 - neck, top - 60, 250 + neck, top + 20), 6, _colour(random, 0, 90))
    elif form == "mug":
        pen.ellipse((200 + half, top + 35, 320 + half, 385), None, colour, 20)
    elif form == "carton":
        corners = [
            (250 - half, top),
            (290 - half, top - 30),
            (290 + half, top - 30),
            (290 + half, 400),
            (250 + half, 432),
        ]
        pen.polygon(corners, tuple(channel * 2 // 3 for channel in colour))
    pen.rounded_rectangle((250 - half, top, 250 + half, 432), {"bottle": 40, "carton": 0}.get(form, 16), colour)
    if random.random() < 0.7:
        pen.rectangle((250 - half, top + 70, 250 + half, 390), _colour(random, 215))
        pen.text((250, top + 105), _words(random, 1).upper(), "black", _font(random, half / 4), "mm")
    light = 0.55 + 0.5 * np.exp(-np.square((np.arange(500) - 250 + half / 3) / half))
    shaded = np.clip(np.asarray(body)[..., :3] * light[:, None], 0, 255).astype(np.uint8)
    shot.paste(Image.fromarray(shaded), mask=body.getchannel("A"))
    return shot


def _surface(random: Random) -> Image.Image:
    """One colour, or a gradient, with or without grain."""
    ends = [random.choice((_colour(random), (random.choice((0, 60, 128, 200, 255)),) * 3)) for _ in range(2)]
    pixels = np.linspace(ends[0], random.choice(ends), 300)[:, None] + np.zeros((300, 400, 3))
    shape = (300, 400, random.choice((1, 3)))
    pixels += np.random.default_rng(random.getrandbits(32)).normal(0, random.choice((0, 0, 5, 20, 70)), shape)
    return Image.fromarray(np.clip(pixels, 0, 255).astype(np.uint8))


_KINDS: tuple[Callable[[Random], Image.Image], ...] = (
    *(_document, _screen, _chart, _product, _document),
    *(_screen, _chart, _diagram, _surface),
)
