// A walk through every view of the open table.
import { card, goTo, settled } from './site.js'

/** Calls `look(name)` in each view of the sidebar, and then at a file. */
export async function eachView(page, look) {
  await page.locator('.tiles').waitFor()
  const links = page.getByRole('navigation', { name: 'Views' }).locator('a:not(.sibling, .tree *)')
  for (const view of await links.allInnerTexts()) {
    await goTo(page, view)
    await page.locator('main .card').first().waitFor()
    await settled(page)
    await look(view)
  }
  await goTo(page, 'Files')
  await page.locator('.grid-body .file-name').first().click()
  await card(page, 'Footer').waitFor()
  await settled(page)
  await look('File')
}

/** The text of each box or figure that is wider than its room. */
export const clipped = page => page.locator('html, main, .top-bar, .card, .stat .value, .numeric, [role=cell]:has(.time)').evaluateAll(all =>
  all.filter(one => one.scrollWidth > one.clientWidth).map(one => one.textContent.slice(0, 60)))
