'use strict'
// Writes EPUBs, with a ZIP library that owes nothing to the one that reads them.

const { zipSync } = require('fflate')

const page = (body) =>
  `<?xml version="1.0"?>\n<!DOCTYPE html>\n<html xmlns="http://www.w3.org/1999/xhtml" xmlns:epub="http://www.idpf.org/2007/ops">
<head><title>Unspoken</title><style>p { margin: 0 }</style></head>\n<body>\n${body}\n</body></html>`

const CONTAINER = `<?xml version="1.0"?><container version="1.0" xmlns="urn:oasis:names:tc:opendocument:xmlns:container">
<rootfiles><rootfile full-path="OEBPS/book.opf" media-type="application/oebps-package+xml"/></rootfiles></container>`

/** An entry is `[label, href, entries]`. */
const navOf = (entries) =>
  `<ol>${entries.map(([label, href, inner]) => `<li><a href="${href}">${label}</a>${inner ? navOf(inner) : ''}</li>`).join('')}</ol>`
const ncxOf = (entries = []) =>
  entries
    .map(([label, href, inner]) => {
      return `<navPoint><navLabel><text>${label}</text></navLabel><content src="${href}"/>${ncxOf(inner)}</navPoint>`
    })
    .join('')

/**
 * @param pages Each file's name and its body, or its bytes, in reading order. One whose name starts with "aside" is out of that order.
 * @param files More for the archive, or `undefined` to leave one out.
 */
function epub({ pages, contents, version = 3, cover, files = {} }) {
  const items = Object.keys(pages).map(
    (name, index) => `<item id="p${index}" href="${encodeURI(name)}" media-type="application/xhtml+xml"/>`,
  )
  const spine = Object.keys(pages).map(
    (name, index) => `<itemref idref="p${index}" linear="${name.startsWith('aside') ? 'no' : 'yes'}"/>`,
  )
  const inside = Object.entries(pages).map(([name, body]) => [name, typeof body === 'string' ? page(body) : body])
  if (contents && version === 3) {
    items.push('<item id="nav" href="nav.xhtml" properties="nav" media-type="application/xhtml+xml"/>')
    spine.unshift('<itemref idref="nav"/>')
    inside.push([
      'nav.xhtml',
      page(`<nav epub:type="toc">${typeof contents === 'string' ? contents : navOf(contents)}</nav>`),
    ])
  } else if (contents) {
    items.push('<item id="ncx" href="toc.ncx" media-type="application/x-dtbncx+xml"/>')
    inside.push([
      'toc.ncx',
      `<ncx xmlns="http://www.daisy.org/z3986/2005/ncx/"><navMap>${ncxOf(contents)}</navMap></ncx>`,
    ])
  }
  if (cover) {
    items.push('<item id="cover" href="cover.png" properties="cover-image" media-type="image/png"/>')
    inside.push(['cover.png', cover])
  }
  const opf = `<?xml version="1.0"?><package xmlns="http://www.idpf.org/2007/opf" version="${version}.0" unique-identifier="id">
<metadata xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:identifier id="id">1</dc:identifier><dc:language>en</dc:language>
<dc:title>Sea &amp; Stone 海</dc:title><dc:creator>Anonymous</dc:creator></metadata>
<manifest>${items.join('')}</manifest><spine${contents && version === 2 ? ' toc="ncx"' : ''}>${spine.join('')}</spine></package>`
  const all = {
    'META-INF/container.xml': CONTAINER,
    ...Object.fromEntries([['book.opf', opf], ...inside].map(([name, data]) => [`OEBPS/${name}`, data])),
    ...files,
  }
  const entries = Object.entries(all).flatMap(([name, data]) => (data === undefined ? [] : [[name, Buffer.from(data)]]))
  const mimetype = [Buffer.from('application/epub+zip'), { level: 0 }]
  return Buffer.from(zipSync({ mimetype, ...Object.fromEntries(entries) }, { level: 1 }))
}

module.exports = { epub, page }
