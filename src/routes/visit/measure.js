/* Measures the page for `Measure` in facts/visit.rs. It is sent as one line, so it has only block comments. */
(() => {
  const elements = [];
  const texts = [];
  const collect = (root) => {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT);
    while (walker.nextNode() && elements.length < 50000) {
      const node = walker.currentNode;
      if (node.nodeType === Node.ELEMENT_NODE) {
        elements.push(node);
        if (node.shadowRoot) collect(node.shadowRoot);
      } else if (node.data.trim()) {
        texts.push(node);
      }
    }
  };
  collect(document.body || document);

  const parentOf = (node) => node.parentElement || node.getRootNode().host;
  const ancestors = (node) => (node ? [node, ...ancestors(parentOf(node))] : []);
  const boxOf = (text) => {
    const range = document.createRange();
    range.selectNode(text);
    return range.getBoundingClientRect();
  };
  const isShown = (element) => element.getClientRects().length > 0 && getComputedStyle(element).visibility !== 'hidden';
  const shown = (selector) => elements.filter((element) => element.matches(selector) && isShown(element));
  const shareOfView = (element) => {
    const box = element.getBoundingClientRect();
    const width = Math.min(box.right, innerWidth) - Math.max(box.left, 0);
    const height = Math.min(box.bottom, innerHeight) - Math.max(box.top, 0);
    return (Math.max(width, 0) * Math.max(height, 0)) / (innerWidth * innerHeight);
  };
  const lengthOf = (nodes) => nodes.reduce((sum, text) => sum + text.data.trim().length, 0);
  const wordsOf = (nodes) => nodes.flatMap((text) => text.data.match(/[\p{Script=Han}\p{Script=Hiragana}]|\p{L}+/gu) || []);
  const hash = (word) => [...word].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) | 0, 0);

  /* The content is the text in the page's own flow. An app may keep all of its text in a fixed layer. */
  const floats = new Map();
  const isFloating = (element) => {
    if (!element) return false;
    if (!floats.has(element)) {
      const isLayer = getComputedStyle(element).position === 'fixed' || element.matches('dialog, [role=dialog]');
      floats.set(element, isLayer || isFloating(parentOf(element)));
    }
    return floats.get(element);
  };
  const isDrawn = (text) => boxOf(text).width > 0 && getComputedStyle(parentOf(text)).visibility !== 'hidden';
  const visible = texts.filter((text) => parentOf(text) && isDrawn(text));
  const inFlow = visible.filter((text) => !isFloating(parentOf(text)));
  const content = inFlow.length > 0 ? inFlow : visible;

  /* A wall takes the clicks that are meant for the text under it, or the page switches that text off. */
  const hasDialog = shown('dialog, [role=dialog], [role=alertdialog], [aria-modal=true]').length > 0;
  const isWall = (element) => {
    const position = getComputedStyle(element).position;
    const share = shareOfView(element);
    return (position === 'fixed' && share >= 0.4) || (position === 'absolute' && share >= 0.9) || element.matches(':modal');
  };
  const isBehindWall = (text) => {
    const own = ancestors(parentOf(text));
    if (hasDialog && own.some((element) => element.matches('[inert], [aria-hidden=true]'))) return true;
    const box = boxOf(text);
    const onTop = document.elementFromPoint(box.left + box.width / 2, Math.min(box.top + box.height / 2, innerHeight - 1));
    return ancestors(onTop).some((element) => !own.includes(element) && isWall(element));
  };
  const isInView = (text) => {
    const box = boxOf(text);
    return box.top >= 0 && box.top < innerHeight && box.left >= 0 && box.left < innerWidth;
  };
  const inView = content.filter(isInView).slice(0, 300);

  /* A letter that no font has is drawn like a code point that no font can have. */
  const canvas = new OffscreenCanvas(24, 24).getContext('2d', { willReadFrequently: true });
  const drawings = new Map();
  const drawing = (letter, family) => {
    if (!drawings.has(letter + family)) {
      canvas.clearRect(0, 0, 24, 24);
      canvas.font = '16px ' + family;
      canvas.fillText(letter, 2, 18);
      drawings.set(letter + family, canvas.getImageData(0, 0, 24, 24).data.join());
    }
    return drawings.get(letter + family);
  };
  const letters = content
    .slice(0, 200)
    .flatMap((text) => (text.data.match(/\p{L}/gu) || []).map((letter) => [letter, text]))
    .slice(0, 2000);
  const lacksFont = ([letter, text]) => {
    const family = getComputedStyle(parentOf(text)).fontFamily;
    return drawing(letter, family) === drawing('\u{10FFFD}', family);
  };

  /* A check for robots is a small page with a vendor's widget, or with one box to tick and nothing else. */
  const controls = shown('a[href], button, input, select, textarea, [role=button]');
  const vendors = /challenges\.cloudflare\.|challenge-platform|captcha|turnstile|arkoselabs/i;
  const hasWidget = shown('iframe, [data-sitekey]').some((widget) => widget.dataset.sitekey || vendors.test(widget.src));
  const status = (performance.getEntriesByType('navigation')[0] || {}).responseStatus || null;
  const isRefusal = [403, 429, 503].includes(status);
  const isLoneBox = controls.length === 1 && controls[0].type === 'checkbox';
  const runsVendorScript = [...document.scripts].some((script) => vendors.test(script.src));
  const hasVendorTitle = /^(Just a moment\.\.\.|Attention Required! . Cloudflare)$/.test(document.title);

  const words = wordsOf(content);
  const measure = {
    status,
    final_url: /^http/.test(location.protocol) ? location.origin + location.pathname : null,
    has_return_address: [...new URLSearchParams(location.search).values()].some((value) => /^(https?:)?\//.test(value)),
    content_type: document.contentType,
    length: lengthOf(visible),
    words: [...new Set(words)].slice(0, 500).map(hash),
    words_outside_forms: wordsOf(content.filter((text) => !parentOf(text).closest('form, label, button'))).length,
    controls: controls.length,
    has_frames: shown('iframe, frame').some((frame) => shareOfView(frame) > 0.05),
    has_pictures: shown('img, canvas, video, svg').length > 0,
    has_scripts: document.querySelector('script, [onload], meta[http-equiv=refresh i]') !== null,
    is_busy: shown('[aria-busy=true], [role=progressbar]').length > 0 || content.some((text) => /^.{0,30}(\u2026|\.\.\.)$/.test(text.data.trim())),
    covered: lengthOf(inView.filter(isBehindWall)) / (lengthOf(inView) || 1),
    without_font: letters.filter(lacksFont).length / (letters.length || 1),
    asks_for_password: shown('input[type=password]').length > 0,
    asks_for_name: shown('input[type=email], input[autocomplete~=username]').length > 0,
    has_challenge: hasVendorTitle || (words.length < 80 && controls.length < 4 && (hasWidget || isLoneBox && isRefusal || runsVendorScript && isRefusal)),
    is_headless: navigator.userAgent.includes('Headless'),
  };
  /* This form survives the quoting and the masking of every tool. */
  return 'page:' + encodeURIComponent(JSON.stringify(measure)).replaceAll('\u0027', '%27') + ':end';
})()
