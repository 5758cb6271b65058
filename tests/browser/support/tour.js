// A walk through every view of the open table.
import { card, goTo, settled } from './site.js'

/** Calls `look(name)` in each tab of each entry, in each action and in the inventory, and then at a file. */
export async function eachView(page, look) {
  await page.locator('.tiles').waitFor()
  const navigation = page.getByRole('navigation', { name: 'Views' })
  const visit = async link => {
    await link.click()
    await link.and(page.locator('[aria-current]')).waitFor()
    await page.locator('main .card').first().waitFor()
    await settled(page)
    await look(await link.innerText())
  }
  for (const entry of await navigation.locator('.entries a').all()) {
    await visit(entry)
    for (const tab of (await navigation.locator('.tabs a').all()).slice(1)) await visit(tab)
  }
  for (const inventory of await page.locator('.sidebar a[href*="view=inventory"]:text-is("Inventory")').all()) await visit(inventory)
  await goTo(page, 'Files')
  await page.locator('.grid-body .file-name').first().click()
  await card(page, 'Footer').waitFor()
  await settled(page)
  await look('File')
}

/** The text of each box or figure that is wider than its room. */
export const clipped = page => page.locator('html, main, .top-bar, .card, .stat .value, .numeric, [role=cell]:has(.time)').evaluateAll(all =>
  all.filter(one => one.scrollWidth > one.clientWidth).map(one => one.textContent.slice(0, 60)))
