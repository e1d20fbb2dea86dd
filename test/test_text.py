"""Bytes become the same text, whichever editor saved them."""

import codecs
import subprocess
import sys

import pytest

from robodyn_ros._util.text import decode
from support.robots import ARM

TEXT = '<?xml version="1.0" encoding="koi8-r"?>\r\n<link name="Ellbögen [°]"/>'


@pytest.mark.parametrize(
    ('data', 'text'),
    [
        *((TEXT.encode(name), TEXT) for name in ('utf-8', 'utf-8-sig', 'utf-16', 'latin-1')),
        (codecs.BOM_UTF16_BE + TEXT.encode('utf-16-be'), TEXT),
        (codecs.BOM_UTF8 + TEXT.encode('latin-1'), TEXT),
        (TEXT.encode('utf-16') + b'\n', TEXT + '\ufffd'),
        (b'3 \x80', '3 €'),
        (b'\x81 \xe9', '\x81 é'),
        (b'', ''),
        (codecs.BOM_UTF8, ''),
    ],
)
def test_neither_a_declaration_nor_chardet_has_a_say(data, text, monkeypatch):
    # Its name differs between versions of Beautiful Soup.
    for name in ('chardet_dammit', '_chardet_dammit'):
        monkeypatch.setattr(f'bs4.dammit.{name}', lambda _: 'koi8-r', raising=False)
    assert decode(data) == text


def test_text_needs_no_decoder_and_an_empty_file_no_warning():
    script = (
        'import sys; from robodyn_ros import Robot; from robodyn_ros._util.text import decode;'
        f"Robot.from_urdf({ARM!r}, backend='python'); assert 'bs4' not in sys.modules; decode(b'')"
    )
    done = subprocess.run([sys.executable, '-c', script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, '')
