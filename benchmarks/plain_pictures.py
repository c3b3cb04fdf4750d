"""Are screens, documents and products neutral? `python -m benchmarks.plain_pictures [MODEL [FOLDER]]`

Chromium draws them from HTML and SVG, and so not as the training pictures were drawn. FOLDER keeps them.
"""

import html
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

import emotion_tf

ROOT = Path(__file__).parents[1]
BILL = "".join(
    f"<tr><td>{item}<td>{count}<td>${count * 19.5:.2f}" for count, item in enumerate(("Labour", "Parts", "Freight"), 2)
)
BARS = "".join(f'<rect x="{40 + 70 * i}" y="{60 + 37 * i}" width="50" height="{300 - 37 * i}"/>' for i in range(7))
PAGES = {
    "invoice": f"<h1>INVOICE 2041</h1><p>To: Accounts<table border=1 width=90%>{BILL}</table><h3>Total $175.50",
    "reminder": f"<h1 style=color:red>FINAL NOTICE</h1><p>Payment is late.<table width=70%>{BILL}</table>",
    "letter": "<p>Dear customer,<p>" + "We write to confirm your new address. " * 14 + "<p>Yours truly",
    "login": "<center><h2>Welcome</h2><p><input value=Email><p><input type=password value=secret><p><button>Log in",
    "survey": "<h2>Delivery options</h2>"
    + "<p><input type=checkbox checked> Parcel <input type=range> <input type=date>" * 6,
    "missing": "<center><h1 style=font-size:120px>404</h1><p>This page could not be found.",
    "sheet": f"<table border=1 width=100% style=border-collapse:collapse>{BILL * 8}</table>",
    "slide": "<h1>Next steps</h1><ul style=font-size:30px><li>Agree the budget<li>Book the room<li>Send the minutes",
    "bars": f'<h2>Sales</h2><svg width=560 height=380 fill=crimson>{BARS}<path d="M20 0V360H550" fill=none stroke=red>',
    "pie": "<h2>Market share</h2><div style='width:330px;height:330px;border-radius:50%;"
    "background:conic-gradient(teal 40%,orange 0 65%,purple 0 85%,grey 0)'>",
    "phone": "<div style='margin:30px auto;width:190px;height:390px;border:10px solid #222;border-radius:34px;"
    "background:linear-gradient(120deg,#334,#001);box-shadow:0 18px 30px #0006'>",
    "code": f"<pre>{html.escape((ROOT / 'emotion_tf/engines/head.py').read_text())}",
    "licence": f"<pre>{html.escape((ROOT / 'LICENSE').read_text())}",
}
LOOKS = {
    "light": ("font-family:serif;margin:40px", {"width": 620, "height": 800}),
    "dark": ("font-family:sans-serif;background:#181a20;color:#ddd", {"width": 900, "height": 560}),
}


def main(model: str = "picture", folder: str | None = None) -> None:
    shots = {}
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for look, (style, size) in LOOKS.items():
            page.set_viewport_size(size)
            for name, body in PAGES.items():
                page.set_content(f"<body style='{style}'>{body}")
                shots[f"{name}_{look}"] = page.screenshot(path=folder and Path(folder, f"{name}_{look}.png"))
    found = dict(zip(shots, emotion_tf.load(model).predict(list(shots.values())), strict=True))
    others = {name: each.emotion for name, each in found.items() if not each.neutral}
    print(f"Neutral: {len(found) - len(others)} of {len(found)}. The others: {others}")


if __name__ == "__main__":
    main(*sys.argv[1:])
